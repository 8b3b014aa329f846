// Evenly spaced sequences.
#include <cmath>
#include <limits>

#include "core/cast.h"
#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/register.h"
#include "kernels/cpu/math/scalar_ops.h"

namespace tfmini {
namespace {

template <class T>
T ScalarOf(const Tensor& tensor, std::string_view what) {
  if (tensor.size() != 1 || tensor.rank() > 1) Fail("{} has shape {}, but must be a scalar", what, tensor.shape());
  return *tensor.data<T>();
}

// The count hangs on the rounding of each step, so 16-bit floats, which are computed as float32, are rounded here.
template <class T>
T RoundedTo(DType dtype, T value) {
  return IsHalf(dtype) ? static_cast<T>(RealAt(CastTensor(Tensor::Scalar(value), dtype), 0)) : value;
}

template <class T>
int64_t RangeSize(DType dtype, T start, T limit, T delta) {
  if (delta == 0 || (delta > 0 ? start > limit : start < limit)) {
    Fail("steps of {} do not lead from {} to {}", delta, start, limit);
  }
  if constexpr (std::is_integral_v<T>) {
    const uint64_t distance = delta > 0 ? Wrapping(limit) - Wrapping(start) : Wrapping(start) - Wrapping(limit);
    const uint64_t step = delta > 0 ? Wrapping(delta) : -Wrapping(delta);
    const uint64_t size = distance / step + (distance % step != 0 ? 1 : 0);
    if (size <= std::numeric_limits<int64_t>::max()) return static_cast<int64_t>(size);
  } else {
    const T size = std::ceil(std::abs(RoundedTo(dtype, RoundedTo(dtype, limit - start) / delta)));
    if (size < T(0x1p63)) return static_cast<int64_t>(size);
  }
  Fail("steps of {} from {} to {} cannot be counted", delta, start, limit);
}

class Range : public Kernel {
 public:
  explicit Range(const NodeView& node)
      : dtype_(node.output_types[0]),
        wide_(IsHalf(dtype_)          ? DType::kFloat32
              : DTypeSize(dtype_) < 4 ? DType::kInt32
                                      : dtype_) {}

  void Run(KernelContext& context) override {
    Dispatch(kWideRealTypes, wide_, [&]<class T>() {
      const T start = ScalarOf<T>(CastTensor(context.input(0), wide_), "start");
      const T limit = ScalarOf<T>(CastTensor(context.input(1), wide_), "limit");
      const T delta = ScalarOf<T>(CastTensor(context.input(2), wide_), "delta");
      const int64_t size = RangeSize(dtype_, start, limit, delta);
      Tensor values = context.Scratch(wide_, {size});
      T* y = values.data<T>();
      for (int64_t i = 0; i < size; ++i) y[i] = Plus()(start, Times()(static_cast<T>(i), delta));
      context.SetOutput(0, CastTensor(values, dtype_, context.arena()));
    });
  }

 private:
  DType dtype_;
  DType wide_;
};

void LinSpace(KernelContext& context) {
  const int64_t count = ScalarInt(context.input(2), "num");
  if (count <= 0) Fail("num is {}, but must be positive", count);
  Dispatch(kFloatTypes, context.output_type(0), [&]<class T>() {
    const T start = ScalarOf<T>(context.input(0), "start");
    const T stop = ScalarOf<T>(context.input(1), "stop");
    T* y = context.Allocate(0, {count}).data<T>();
    const T step = (stop - start) / static_cast<T>(count - 1);
    for (int64_t i = 1; i < count - 1; ++i) y[i] = start + step * static_cast<T>(i);
    y[count - 1] = stop;
    y[0] = start;
  });
}

}  // namespace

void RegisterRangeKernels(KernelTable& kernels) {
  kernels.Add<Range>("Range", {.types = kRealTypes + kHalfTypes, .type_attr = "Tidx"});
  kernels.Add("LinSpace", LinSpace, {.types = kFloatTypes, .widen = Widen::kHalf});
}

}  // namespace tfmini
