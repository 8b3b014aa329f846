// ArgMax and ArgMin.
#include <algorithm>
#include <limits>

#include "core/cast.h"
#include "core/threads.h"
#include "kernels/cpu/math/register.h"

namespace tfmini {
namespace {

constexpr auto kOrderedTypes = kRealTypes + TypeList<bool>();

// The first of equal values wins. A NaN never does, as in TensorFlow, whose search starts from the type's limit.
template <class T, bool kMax>
void FindExtremes(const void* input, int64_t length, int64_t inner, int64_t* y, int64_t begin, int64_t end) {
  for (int64_t i = begin; i < end; ++i) {
    const T* x = static_cast<const T*>(input) + (inner == 1 ? i * length : i / inner * length * inner + i % inner);
    T best = kMax ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();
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
void ArgExtreme(KernelContext& context) {
  const Tensor& x = context.input(0);
  const int axis = NormalizeAxis(ScalarInt(context.input(1), "the axis"), x.rank());
  const int64_t length = x.dim(axis);
  if (length == 0) Fail("axis {} of shape {} is empty", axis, x.shape());
  const int64_t inner = DimProduct(x.shape(), axis + 1, x.rank());
  Tensor indices = context.Scratch(DType::kInt64, WithAxisRemoved(x.shape(), axis));
  auto find = FindExtremes<float, kMax>;
  Dispatch(kOrderedTypes, x.dtype(), [&]<class T>() { find = FindExtremes<T, kMax>; });
  int64_t* y = indices.data<int64_t>();
  ParallelFor(indices.size(), 2.0 * static_cast<double>(length),
              [&](int64_t begin, int64_t end) { find(x.raw_data(), length, inner, y, begin, end); });
  context.SetOutput(0, CastTensor(indices, context.output_type(0), context.arena()));
}

}  // namespace

void RegisterArgExtremeKernels(KernelTable& kernels) {
  kernels.Add("ArgMax", ArgExtreme<true>, {.types = kOrderedTypes, .widen = Widen::kHalf});
  kernels.Add("ArgMin", ArgExtreme<false>, {.types = kOrderedTypes, .widen = Widen::kHalf});
}

}  // namespace tfmini
