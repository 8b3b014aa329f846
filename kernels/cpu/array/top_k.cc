// Selection by rank. Each element becomes one unsigned key, its value above its position, so that a single
// comparison orders values of any type and breaks ties in favour of the earlier element. NaN ranks highest.
#include <algorithm>
#include <bit>
#include <functional>
#include <limits>

#include "core/cast.h"
#include "core/threads.h"
#include "kernels/cpu/array/bucket_sorter.h"
#include "kernels/cpu/array/cell_copy.h"
#include "kernels/cpu/array/register.h"

namespace tfmini {
namespace {

__extension__ using WideKey = unsigned __int128;

template <class Key>
using HalfKey = std::conditional_t<sizeof(Key) == 8, uint32_t, uint64_t>;

template <class Bits, class T>
Bits OrderedBits(T value) {
  constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<Bits>(value + T{0});  // The sum turns -0 into 0.
    const Bits ordered = (bits & kSign) != 0 ? ~bits : bits | kSign;
    return std::isnan(value) ? ~Bits{0} : ordered;
  } else {
    return static_cast<Bits>(value) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

template <class Key>
void MakeKeys(const Tensor& input, int64_t row, std::span<Key> keys) {
  using Bits = HalfKey<Key>;
  using Types =
      std::conditional_t<sizeof(Bits) == 4, TypeList<float, int32_t, uint32_t>, TypeList<double, int64_t, uint64_t>>;
  Dispatch(Types(), input.dtype(), [&]<class T>() {
    const T* value = input.data<T>() + row * keys.size();
    const auto count = static_cast<Bits>(keys.size());
    for (Bits i = 0; i < count; ++i) keys[i] = Key{OrderedBits<Bits>(value[i])} << (8 * sizeof(Bits)) | Bits{~i};
  });
}

// Calls select(row, keys) for each row of the last axis, on several threads. `keys` may be reordered, and
// as many spare ones follow them.
template <class Key, class Select>
void SelectWith(const Tensor& input, const KernelContext& context, Select select) {
  const int64_t width = input.dim(input.rank() - 1);
  if (width > std::numeric_limits<int32_t>::max()) Fail("the last axis of shape {} is too long", input.shape());
  const int64_t rows = input.size() / width;
  // The type only gives the memory the size and alignment of a key.
  Tensor scratch =
      context.Scratch(sizeof(Key) == 8 ? DType::kUInt64 : DType::kComplex128, {rows > 1 ? MaxThreads() : 1, 2, width});
  ParallelFor(rows, 8.0 * static_cast<double>(width), [&](int64_t begin, int64_t end) {
    const int thread = end - begin == rows ? 0 : ThreadIndex();
    const std::span<Key> keys(static_cast<Key*>(scratch.raw_data()) + thread * 2 * width, width);
    for (int64_t row = begin; row < end; ++row) {
      MakeKeys(input, row, keys);
      select(row, keys);
    }
  });
}

template <class Select>
void ForEachRow(const KernelContext& context, Select select) {
  const Tensor& input = context.input(0);
  if (ElementBytes(input) == 8) return SelectWith<WideKey>(input, context, select);
  // Widened here, since the kernel table would widen an int16 index_type too and hide its overflow.
  const DType wide = IsHalf(input.dtype()) ? DType::kFloat32 : DType::kInt32;
  SelectWith<uint64_t>(ElementBytes(input) == 4 ? input : CastTensor(input, wide, context.arena()), context, select);
}

template <class Key>
int64_t PositionOf(Key key) {
  return static_cast<int64_t>(static_cast<HalfKey<Key>>(~key));
}

// Moves the k largest keys to the front, for 0 < k < size. They stay a heap, and so have TensorFlow's unsorted order.
template <class Key>
void SelectByHeap(std::span<Key> keys, int64_t k) {
  Key* const heap = keys.data();
  std::make_heap(heap, heap + k + 1, std::greater());
  std::pop_heap(heap, heap + k + 1, std::greater());
  for (const Key key : keys.subspan(k + 1)) {
    if (key < heap[0]) continue;
    std::pop_heap(heap, heap + k, std::greater());
    heap[k - 1] = key;
    std::push_heap(heap, heap + k, std::greater());
  }
}

// Moves the k largest keys to the front, in order.
void SortByBuckets(std::span<uint64_t> keys, int64_t k) {
  const std::span<uint64_t> spare(keys.data() + keys.size(), keys.size());
  std::ranges::transform(keys, spare.begin(), std::bit_not());
  BucketSorter sorter;
  sorter.Reset(spare, keys.data());
  sorter.SortFirst(k);
  std::ranges::transform(keys.first(k), keys.begin(), std::bit_not());
}

class TopKV2 : public Kernel {
 public:
  explicit TopKV2(const NodeView& node) : sorted_(node.attrs.Bool("sorted")) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    RequireMinRank(input, 1, "the input");
    RequireRank(context.input(1), 0, "k");
    const int64_t k = IntAt(context.input(1), 0);
    Shape shape = input.shape();
    const int64_t width = std::exchange(shape[shape.rank() - 1], k);
    if (k < 0 || k > width) Fail("k is {}, but the last axis of shape {} has {} elements", k, input.shape(), width);
    Tensor& values = context.Allocate(0, shape);
    Tensor& indices = context.Allocate(1, shape);
    if (values.size() == 0) return;
    SetIntAt(indices, 0, width - 1);  // Throws unless every position fits the type.
    const AnyCell cell = {input.dtype(), ElementBytes(input)};
    ForEachRow(context, [&]<class Key>(int64_t row, std::span<Key> keys) {
      Select(keys, k);
      const char* from = BytesOf(input) + row * width * cell.bytes;
      char* to = BytesOf(values) + row * k * cell.bytes;
      for (int64_t i = 0; i < k; ++i) cell(from + PositionOf(keys[i]) * cell.bytes, to + i * cell.bytes);
      Dispatch(kIndexTypes + TypeList<int16_t>(), indices.dtype(), [&]<class T>() {
        std::transform(keys.begin(), keys.begin() + k, indices.data<T>() + row * k, PositionOf<Key>);
      });
    });
  }

 private:
  template <class Key>
  void Select(std::span<Key> keys, int64_t k) const {
    constexpr int64_t kFewOf = 64;  // A heap wins while few keys get into it.
    const int64_t width = std::ssize(keys);
    if (k < width && (!sorted_ || k < width / kFewOf)) {
      SelectByHeap(keys, k);
    } else if constexpr (sizeof(Key) == 8) {
      return SortByBuckets(keys, k);
    } else {
      std::nth_element(keys.data(), keys.data() + k, keys.data() + width, std::greater());
    }
    if (sorted_ || k == width) std::sort(keys.data(), keys.data() + k, std::greater());
  }

  bool sorted_;
};

class NthElement : public Kernel {
 public:
  explicit NthElement(const NodeView& node) : from_largest_(node.attrs.Bool("reverse")) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    RequireMinRank(input, 1, "the input");
    RequireRank(context.input(1), 0, "n");
    const int64_t n = IntAt(context.input(1), 0);
    const int64_t width = input.dim(input.rank() - 1);
    if (n < 0 || n >= width) Fail("n is {}, but the last axis of shape {} has {} elements", n, input.shape(), width);
    Tensor& output = context.Allocate(0, SubShape(input.shape(), 0, input.rank() - 1));
    if (output.size() == 0) return;
    const int64_t place = from_largest_ ? n : width - 1 - n;
    ForEachRow(context, [&](int64_t row, auto keys) {
      std::nth_element(keys.data(), keys.data() + place, keys.data() + width, std::greater());
      CopyElements(input, row * width + PositionOf(keys[place]), output, row, 1);
    });
  }

 private:
  bool from_largest_;
};

}  // namespace

void RegisterTopKKernels(KernelTable& kernels) {
  constexpr KernelTraits kTraits = {.types = kRealTypes + kHalfTypes};
  kernels.Add<TopKV2>("TopKV2", kTraits);
  kernels.Add<NthElement>("NthElement", kTraits);
}

}  // namespace tfmini
