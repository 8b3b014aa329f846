#include "kernels/cpu/array/cell_copy.h"

#include <algorithm>

#include "core/text_memory.h"
#include "core/threads.h"

namespace tfmini {
namespace {

constexpr int kVectorBytes = 16;
constexpr int64_t kShortRow = 8;

template <class Copy>
void CopyCells(Copy copy, const char* from, char* to, CellAxis rows, CellAxis columns) {
  if (columns.count < kShortRow && rows.count > columns.count) std::swap(rows, columns);
  for (int64_t row = 0; row < rows.count; ++row) {
    const char* source = from + row * rows.from;
    char* target = to + row * rows.to;
#pragma GCC unroll 2
    for (int64_t i = 0; i < columns.count; ++i) copy(source + i * columns.from, target + i * columns.to);
  }
}

// Each row of the target repeats one cell and holds at least a vector.
template <int kSize>
void FillRows(const char* from, char* to, CellAxis rows, int64_t row_bytes) {
  for (int64_t row = 0; row < rows.count; ++row) {
    char pattern[kVectorBytes];
#pragma GCC unroll 16
    for (int i = 0; i < kVectorBytes; i += kSize) std::memcpy(pattern + i, from + row * rows.from, kSize);
    char* target = to + row * rows.to;
#pragma GCC unroll 2
    for (int64_t i = 0; i < row_bytes - kVectorBytes; i += kVectorBytes) std::memcpy(target + i, pattern, kVectorBytes);
    std::memcpy(target + row_bytes - kVectorBytes, pattern, kVectorBytes);
  }
}

using Words = uint32_t __attribute__((vector_size(kVectorBytes)));

// Picks four of the eight words of `a` and `b`.
template <uint32_t... kPicks>
Words Shuffled(Words a, Words b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, kPicks...);
#else
  return __builtin_shuffle(a, b, Words{kPicks...});
#endif
}

void TransposeFourByFour(const char* from, int64_t from_stride, char* to, int64_t to_stride) {
  const auto load = [&](int i) {
    Words words;
    std::memcpy(&words, from + i * from_stride, sizeof words);
    return words;
  };
  const auto store = [&](int i, Words words) { std::memcpy(to + i * to_stride, &words, sizeof words); };
  const Words a = load(0), b = load(1), c = load(2), d = load(3);
  const Words ab_low = Shuffled<0, 4, 1, 5>(a, b), ab_high = Shuffled<2, 6, 3, 7>(a, b);
  const Words cd_low = Shuffled<0, 4, 1, 5>(c, d), cd_high = Shuffled<2, 6, 3, 7>(c, d);
  store(0, Shuffled<0, 1, 4, 5>(ab_low, cd_low));
  store(1, Shuffled<2, 3, 6, 7>(ab_low, cd_low));
  store(2, Shuffled<0, 1, 4, 5>(ab_high, cd_high));
  store(3, Shuffled<2, 3, 6, 7>(ab_high, cd_high));
}

// Needs four rows and four columns. The last block of each axis overlaps the one before it.
void TransposeWords(const char* from, char* to, CellAxis rows, CellAxis columns) {
  for (int64_t next_row = 0; next_row < rows.count; next_row += 4) {
    const int64_t row = std::min(next_row, rows.count - 4);
    for (int64_t next_column = 0; next_column < columns.count; next_column += 4) {
      const int64_t column = std::min(next_column, columns.count - 4);
      TransposeFourByFour(from + row * 4 + column * columns.from, columns.from, to + row * rows.to + column * 4,
                          rows.to);
    }
  }
}

template <int kSize>
void CopyPlaneOf(FixedCell<kSize> copy, const char* from, char* to, CellAxis rows, CellAxis columns) {
  if constexpr (kVectorBytes % kSize == 0) {
    if (columns.from == 0 && columns.to == kSize && columns.count * kSize >= kVectorBytes) {
      return FillRows<kSize>(from, to, rows, columns.count * kSize);
    }
  }
  if (kSize == 4 && rows.from == 4 && columns.to == 4 && rows.count >= 4 && columns.count >= 4) {
    return TransposeWords(from, to, rows, columns);
  }
  CopyCells(copy, from, to, rows, columns);
}

void CopyPlaneOf(AnyCell copy, const char* from, char* to, CellAxis rows, CellAxis columns) {
  CopyCells(copy, from, to, rows, columns);
}

}  // namespace

void AnyCell::CopyObjects(const char* from, char* to) const {
  const int64_t count = bytes / static_cast<int64_t>(DTypeSize(dtype));
  if (dtype == DType::kString) {
    CopyStrings(reinterpret_cast<const std::string*>(from), reinterpret_cast<std::string*>(to), count, nullptr);
  } else {
    std::copy_n(reinterpret_cast<const Handle*>(from), count, reinterpret_cast<Handle*>(to));
  }
}

void CopyPlane(const AnyCell& cell, const char* from, char* to, CellAxis rows, CellAxis columns) {
  DispatchCell(cell, [&](auto copy) { CopyPlaneOf(copy, from, to, rows, columns); });
}

void CopyRange(const Tensor& from, int64_t from_offset, Tensor& to, int64_t to_offset, int64_t count) {
  constexpr int64_t kChunk = 4096;
  if (count <= kChunk) return CopyElements(from, from_offset, to, to_offset, count);
  ParallelFor(CeilDiv(count, kChunk), CellCost(kChunk * ElementBytes(to)), [&](int64_t begin, int64_t end) {
    const int64_t first = begin * kChunk;
    CopyElements(from, from_offset + first, to, to_offset + first, std::min(end * kChunk, count) - first);
  });
}

Tensor Writable(Tensor tensor, Arena* arena) {
  if (IsExclusive(tensor)) return tensor;
  Tensor copy = AllocateTensor(tensor.dtype(), tensor.shape(), arena);
  CopyRange(tensor, 0, copy, 0, copy.size());
  return copy;
}

Tensor Zeros(DType dtype, const Shape& shape, Arena* arena) {
  Tensor zeros = AllocateTensor(dtype, shape, arena);
  ZeroElements(zeros);
  return zeros;
}

}  // namespace tfmini
