// Ops that find equal elements. As in TensorFlow, -0 equals 0 and NaN equals nothing.
#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "core/cast.h"
#include "kernels/cpu/array/indexing.h"
#include "kernels/cpu/array/register.h"
#include "kernels/cpu/array/strided_copy.h"

namespace tfmini {
namespace {

// A number for each element, such that equal elements, and only those, have equal numbers.
Tensor KeysOf(const Tensor& input, Arena* arena) {
  if (input.dtype() != DType::kString && !IsFloat(input.dtype())) return CastTensor(input, DType::kInt64, arena);
  Tensor keys = AllocateTensor(DType::kInt64, input.shape(), arena);
  int64_t* key = keys.data<int64_t>();
  if (input.dtype() == DType::kString) {
    std::unordered_map<std::string_view, int64_t> first;
    for (int64_t i = 0; i < input.size(); ++i)
      key[i] = first.try_emplace(input.data<std::string>()[i], i).first->second;
    return keys;
  }
  constexpr int64_t kQuietNan = 0x7ff8'0000'0000'0000;
  const Tensor wide = CastTensor(input, DType::kFloat64, arena);
  const double* value = wide.data<double>();
  for (int64_t i = 0; i < input.size(); ++i) {
    key[i] = std::isnan(value[i]) ? kQuietNan + i : std::bit_cast<int64_t>(value[i] + 0.0);
  }
  return keys;
}

uint64_t HashOf(const int64_t* keys, int64_t count) {
  constexpr uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
  uint64_t hash = 0;
  for (int64_t i = 0; i < count; ++i) {
    hash = (hash ^ static_cast<uint64_t>(keys[i])) * kGoldenRatio;
    hash = (hash ^ (hash >> 32)) * kGoldenRatio;
  }
  return hash ^ (hash >> 32);
}

// Equal rows form a group. Groups are numbered in the order in which they first occur.
struct Groups {
  Tensor group_of_row;
  Tensor first_row;  // Of each group.
};

Groups GroupRows(const Tensor& input, int64_t rows, Arena* arena) {
  Groups groups = {AllocateTensor(DType::kInt64, {rows}, arena), AllocateTensor(DType::kInt64, {rows}, arena)};
  int64_t* group_of_row = groups.group_of_row.data<int64_t>();
  int64_t* first_row = groups.first_row.data<int64_t>();
  const Tensor keys = KeysOf(input, arena);
  const int64_t* key = keys.data<int64_t>();
  const int64_t width = input.size() / std::max<int64_t>(rows, 1);

  // Open addressing, at most half full. A slot holds a group, or -1.
  const uint64_t capacity = std::bit_ceil(static_cast<uint64_t>(2 * rows));
  Tensor table = AllocateTensor(DType::kInt64, {static_cast<int64_t>(capacity)}, arena);
  int64_t* slots = table.data<int64_t>();
  std::fill_n(slots, capacity, -1);
  int64_t count = 0;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t* own = key + row * width;
    uint64_t slot = HashOf(own, width) & (capacity - 1);
    while (slots[slot] >= 0 && !std::equal(own, own + width, key + first_row[slots[slot]] * width)) {
      slot = (slot + 1) & (capacity - 1);
    }
    if (slots[slot] < 0) first_row[slots[slot] = count++] = row;
    group_of_row[row] = slots[slot];
  }
  groups.first_row = ViewOf(std::move(groups.first_row), {count});
  return groups;
}

// `positions` are int64 and below `limit`.
void OutputPositions(KernelContext& context, int output, const Tensor& positions, int64_t limit) {
  const DType dtype = context.output_type(output);
  if (dtype == DType::kInt32 && !std::in_range<int32_t>(limit)) Fail("{} elements are too many for int32", limit);
  context.SetOutput(output, CastTensor(positions, dtype, context.arena()));
}

int UniqueAxis(const KernelContext& context) {
  if (context.num_inputs() > 1) {
    const Tensor& axis = context.input(1);
    if (axis.rank() != 1 || axis.size() > 1) Fail("axis must have shape [0] or [1], not {}", axis.shape());
    if (axis.size() == 1) return NormalizeAxis(IntAt(axis, 0), context.input(0).rank());
  }
  RequireRank(context.input(0), 1, "without an axis, the input");
  return 0;
}

void Unique(KernelContext& context) {
  const Tensor& input = context.input(0);
  const int axis = UniqueAxis(context);
  const int64_t rows = input.dim(axis);
  const Shape around = {DimProduct(input.shape(), 0, axis), rows, DimProduct(input.shape(), axis + 1, input.rank())};
  const Groups groups = GroupRows(Transposed(ViewOf(input, around), {1, 0, 2}, context.arena()), rows, context.arena());
  context.SetOutput(0, Gathered(input, groups.first_row, axis, 0, context.arena()));
  OutputPositions(context, 1, groups.group_of_row, rows);
  if (context.num_outputs() < 3) return;
  Tensor counts = context.Scratch(DType::kInt64, groups.first_row.shape());
  ZeroElements(counts);
  for (const int64_t group : std::span(groups.group_of_row.data<int64_t>(), rows)) ++counts.data<int64_t>()[group];
  OutputPositions(context, 2, counts, rows);
}

void ListDiff(KernelContext& context) {
  const Tensor& x = context.input(0);
  const Tensor& y = context.input(1);
  RequireRank(x, 1, "x");
  RequireRank(y, 1, "y");
  // With y ahead of x, an element stays if its group starts in x.
  Tensor both = context.Scratch(x.dtype(), {y.size() + x.size()});
  CopyElements(y, 0, both, 0, y.size());
  CopyElements(x, 0, both, y.size(), x.size());
  const Groups groups = GroupRows(both, both.size(), context.arena());
  const int64_t* group = groups.group_of_row.data<int64_t>() + y.size();
  Tensor kept = context.Scratch(DType::kInt64, x.shape());
  int64_t count = 0;
  for (int64_t i = 0; i < x.size(); ++i) {
    if (groups.first_row.data<int64_t>()[group[i]] >= y.size()) kept.data<int64_t>()[count++] = i;
  }
  kept = ViewOf(std::move(kept), {count});
  context.SetOutput(0, Gathered(x, kept, 0, 0, context.arena()));
  OutputPositions(context, 1, kept, x.size());
}

}  // namespace

void RegisterUniqueKernels(KernelTable& kernels) {
  constexpr KernelTraits kComparable = {.types = kRealTypes + kHalfTypes + TypeList<bool, std::string>()};
  for (const char* op : {"Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2"})
    kernels.Add(op, Unique, kComparable);
  kernels.Add("ListDiff", ListDiff, kComparable);
}

}  // namespace tfmini
