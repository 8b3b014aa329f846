// Evenly spaced sequences.
#include <cmath>
#include <limits>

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

template <class T>
int64_t RangeSize(T start, T limit, T delta) {
  if (delta == 0 || (delta > 0 ? start > limit : start < limit)) {
    Fail("steps of {} do not lead from {} to {}", delta, start, limit);
  }
  if constexpr (std::is_integral_v<T>) {
    const uint64_t distance = delta > 0 ? Wrapping(limit) - Wrapping(start) : Wrapping(start) - Wrapping(limit);
    const uint64_t step = delta > 0 ? Wrapping(delta) : -Wrapping(delta);
    const uint64_t size = distance / step + (distance % step != 0 ? 1 : 0);
    if (size <= std::numeric_limits<int64_t>::max()) return static_cast<int64_t>(size);
  } else {
    const T size = std::ceil(std::abs((limit - start) / delta));
    if (size < T(0x1p63)) return static_cast<int64_t>(size);
  }
  Fail("steps of {} from {} to {} cannot be counted", delta, start, limit);
}

void Range(KernelContext& context) {
  Dispatch(kWideRealTypes, context.output_type(0), [&]<class T>() {
    const T start = ScalarOf<T>(context.input(0), "start");
    const T limit = ScalarOf<T>(context.input(1), "limit");
    const T delta = ScalarOf<T>(context.input(2), "delta");
    const int64_t size = RangeSize(start, limit, delta);
    T* y = context.Allocate(0, {size}).data<T>();
    for (int64_t i = 0; i < size; ++i) y[i] = Plus()(start, Times()(static_cast<T>(i), delta));
  });
}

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
  kernels.Add("Range", Range, {.types = kWideRealTypes, .widen = Widen::kHalfAndNarrowInt, .type_attr = "Tidx"});
  kernels.Add("LinSpace", LinSpace, {.types = kFloatTypes, .widen = Widen::kHalf});
}

}  // namespace tfmini
