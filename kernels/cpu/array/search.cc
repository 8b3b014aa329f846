// Ops that find positions.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/threads.h"
#include "kernels/cpu/array/register.h"
#include "kernels/cpu/array/shape.h"

namespace tfmini {
namespace {

Tensor NonZero(const Tensor& input, const KernelContext& context) {
  if (input.dtype() == DType::kBool) return input;
  Tensor mask = context.Scratch(DType::kBool, input.shape());
  Dispatch(kNumberTypes, input.dtype(), [&]<class T>() {
    std::transform(input.data<T>(), input.data<T>() + input.size(), mask.data<bool>(), [](T x) { return x != T(); });
  });
  return mask;
}

int64_t CountSet(const uint8_t* flag, int64_t size) {
  constexpr int64_t kBlock = 240;  // Whole vectors, and few enough to count in a byte.
  int64_t count = 0;
  for (int64_t first = 0; first < size; first += kBlock) {
    uint8_t in_block = 0;
    for (int64_t i = first, end = std::min(first + kBlock, size); i < end; ++i) in_block += flag[i] != 0 ? 1 : 0;
    count += in_block;
  }
  return count;
}

// Lists the `count` flags that are set.
void ListSet(const uint8_t* flag, int64_t size, int64_t count, int64_t* positions) {
  if (count == size) return std::iota(positions, positions + count, int64_t{0});
  constexpr int64_t kWord = sizeof(uint64_t);
  for (int64_t i = 0, found = 0; found < count;) {
    uint64_t word = 1;
    if (i + kWord <= size) std::memcpy(&word, flag + i, kWord);
    const int64_t end = i + kWord;
    // Without a branch to mispredict: each position is written, and kept only if it is set.
    for (; word != 0 && i < end && found < count; ++i) {
      positions[found] = i;
      found += flag[i] != 0 ? 1 : 0;
    }
    i = end;
  }
}

void ListCoordinates(const uint8_t* flag, const Shape& shape, int64_t* next) {
  const int rank = shape.rank();
  const int64_t width = shape[rank - 1];
  Shape outer = FilledShape(rank - 1, 0);
  for (int64_t first = 0, size = shape.num_elements(); first < size; first += width) {
    for (int64_t i = 0; i < width; ++i) {
      if (flag[first + i] == 0) continue;
      for (const int64_t index : outer) *next++ = index;
      *next++ = i;
    }
    for (int axis = rank - 2; axis >= 0 && ++outer[axis] == shape[axis]; --axis) outer[axis] = 0;
  }
}

void Where(KernelContext& context) {
  const Tensor mask = NonZero(context.input(0), context);
  const auto* flag = static_cast<const uint8_t*>(mask.raw_data());
  const int64_t count = CountSet(flag, mask.size());
  Tensor& output = context.Allocate(0, {count, mask.rank()});
  if (output.size() == 0) return;
  if (mask.rank() == 1) return ListSet(flag, mask.size(), count, output.data<int64_t>());
  ListCoordinates(flag, mask.shape(), output.data<int64_t>());
}

void SearchSorted(KernelContext& context, bool after_equals) {
  const Tensor& sorted = context.input(0);
  const Tensor& values = context.input(1);
  RequireRank(sorted, 2, "sorted_inputs");
  RequireRank(values, 2, "values");
  RequireShape(values, {sorted.dim(0), values.dim(1)}, "values");
  Tensor& output = context.Allocate(0, values.shape());
  const int64_t width = sorted.dim(1);
  ParallelFor(values.size(), 60, [&](int64_t begin, int64_t end) {
    Dispatch(kRealTypes, values.dtype(), [&]<class T>() {
      for (int64_t i = begin; i < end; ++i) {
        const T* row = sorted.data<T>() + i / values.dim(1) * width;
        const T value = values.data<T>()[i];
        const auto goes_before = [&](T other) { return after_equals ? !(value < other) : other < value; };
        SetIntAt(output, i, std::partition_point(row, row + width, goes_before) - row);
      }
    });
  });
}

void LowerBound(KernelContext& context) { SearchSorted(context, false); }

void UpperBound(KernelContext& context) { SearchSorted(context, true); }

class InTopK : public Kernel {
 public:
  explicit InTopK(const NodeView& node) : k_(node.attrs.Has("k") ? node.attrs.Int("k") : 0) {}

  void Run(KernelContext& context) override {
    const Tensor& predictions = context.input(0);
    RequireRank(predictions, 2, "predictions");
    RequireShape(context.input(1), {predictions.dim(0)}, "targets");
    const int64_t k = context.num_inputs() > 2 ? ScalarInt(context.input(2), "k") : k_;
    const int64_t classes = predictions.dim(1);
    bool* output = context.Allocate(0, {predictions.dim(0)}).data<bool>();
    for (int64_t i = 0; i < predictions.dim(0); ++i) {
      const std::span<const float> row(predictions.data<float>() + i * classes, classes);
      const int64_t target = IntAt(context.input(1), i);
      output[i] = target >= 0 && target < classes &&
                  std::ranges::all_of(row, [](float x) { return std::isfinite(x); }) &&
                  std::ranges::count_if(row, [&](float x) { return x > row[target]; }) < k;
    }
  }

 private:
  int64_t k_;
};

}  // namespace

void RegisterSearchKernels(KernelTable& kernels) {
  kernels.Add("Where", Where, {.types = kNumberTypes + TypeList<bool>(), .widen = Widen::kHalf});
  kernels.Add("LowerBound", LowerBound, {.types = kRealTypes, .widen = Widen::kHalf});
  kernels.Add("UpperBound", UpperBound, {.types = kRealTypes, .widen = Widen::kHalf});
  kernels.Add<InTopK>("InTopK");
  kernels.Add<InTopK>("InTopKV2");
}

}  // namespace tfmini
