// ArgMax and ArgMin.
#include <algorithm>

#include "core/cast.h"
#include "core/threads.h"
#include "kernels/cpu/math/reduce.h"
#include "kernels/cpu/math/register.h"
#include "registry/ops/finite_limit.h"

namespace tfmini {
namespace {

constexpr auto kOrderedTypes = kRealTypes + TypeList<bool>();

// The first of equal values wins. A NaN never does, as in TensorFlow, whose search starts from the type's limit.
template <class T, bool kMax>
void FindExtremes(const void* input, const void* start, int64_t length, int64_t inner, int64_t* y, int64_t begin,
                  int64_t end) {
  for (int64_t i = begin; i < end; ++i) {
    const T* x = static_cast<const T*>(input) + (inner == 1 ? i * length : i / inner * length * inner + i % inner);
    T best = *static_cast<const T*>(start);
    int64_t found = 0;
    for (int64_t j = 0; j < length; ++j) {
      const T value = x[j * inner];
      if (kMax ? value > best : value < best) {
        best = value;
        found = j;
      }
    }
    y[i] = found;
  }
}

template <bool kMax>
class ArgExtreme : public Kernel {
 public:
  explicit ArgExtreme(const NodeView& node) {
    const DType dtype = node.input_types[0];
    start_ = dtype == DType::kBool ? Tensor::Scalar(!kMax) : FiniteLimit(dtype, !kMax);
    if (IsHalf(dtype)) start_ = start_.As(DType::kFloat32);
    Dispatch(kOrderedTypes, start_.dtype(), [this]<class T>() { find_ = FindExtremes<T, kMax>; });
  }

  void Run(KernelContext& context) override {
    const Tensor x = CastTensor(context.input(0), start_.dtype(), context.arena());
    const int axis = NormalizeAxis(ScalarInt(context.input(1), "the axis"), x.rank());
    const int64_t length = x.dim(axis);
    if (length == 0) Fail("axis {} of shape {} is empty", axis, x.shape());
    const int64_t inner = DimProduct(x.shape(), axis + 1, x.rank());
    Tensor indices = context.Scratch(DType::kInt64, WithAxisRemoved(x.shape(), axis));
    int64_t* y = indices.data<int64_t>();
    ParallelFor(indices.size(), 2.0 * static_cast<double>(length), [&](int64_t begin, int64_t end) {
      find_(x.raw_data(), start_.raw_data(), length, inner, y, begin, end);
    });
    if (length > INT16_MAX && indices.size() > 0) {
      Tensor greatest = context.Scratch(context.output_type(0), {});
      SetIntAt(greatest, 0, *std::max_element(y, y + indices.size()));  // Throws if it does not fit.
    }
    context.SetOutput(0, CastTensor(indices, context.output_type(0), context.arena()));
  }

 private:
  Tensor start_;
  decltype(&FindExtremes<float, kMax>) find_ = nullptr;
};

}  // namespace

void RegisterArgExtremeKernels(KernelTable& kernels) {
  kernels.Add<ArgExtreme<true>>("ArgMax", {.types = kOrderedTypes + kHalfTypes});
  kernels.Add<ArgExtreme<false>>("ArgMin", {.types = kOrderedTypes + kHalfTypes});
}

}  // namespace tfmini
