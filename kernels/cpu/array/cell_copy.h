// The innermost loops of data movement. A cell is a run of elements that is contiguous in source and target.
#pragma once

#include <cstring>

#include "core/tensors.h"

namespace tfmini {

// Roughly the cycles that copying a cell takes, for ParallelFor.
constexpr double CellCost(int64_t bytes) { return 1 + static_cast<double>(bytes) / 12; }

inline int64_t ElementBytes(const Tensor& tensor) { return static_cast<int64_t>(DTypeSize(tensor.dtype())); }
inline const char* BytesOf(const Tensor& tensor) { return static_cast<const char*>(tensor.raw_data()); }
inline char* BytesOf(Tensor& tensor) { return static_cast<char*>(tensor.raw_data()); }

template <int kSize>
struct FixedCell {
  void operator()(const char* from, char* to) const { std::memcpy(to, from, kSize); }
};

// Of any size, and of strings and handles too.
struct AnyCell {
  void operator()(const char* from, char* to) const {
    if (IsPlainData(dtype)) {
      std::memcpy(to, from, bytes);
    } else {
      CopyObjects(from, to);
    }
  }
  void CopyObjects(const char* from, char* to) const;

  DType dtype;
  int64_t bytes;
};

// Calls body(copy), where copy(from, to) copies one cell.
template <class Body>
void DispatchCell(const AnyCell& cell, Body&& body) {
  switch (IsPlainData(cell.dtype) ? cell.bytes : 0) {
    case 1:
      return body(FixedCell<1>());
    case 2:
      return body(FixedCell<2>());
    case 4:
      return body(FixedCell<4>());
    case 8:
      return body(FixedCell<8>());
    case 12:
      return body(FixedCell<12>());
    case 16:
      return body(FixedCell<16>());
    default:
      return body(cell);
  }
}

// `count` cells, whose neighbours lie `from` and `to` bytes apart.
struct CellAxis {
  int64_t count = 1;
  int64_t from = 0;
  int64_t to = 0;
};

// Copies rows.count * columns.count cells on the calling thread.
void CopyPlane(const AnyCell& cell, const char* from, char* to, CellAxis rows, CellAxis columns);

// CopyElements, on several threads where that pays.
void CopyRange(const Tensor& from, int64_t from_offset, Tensor& to, int64_t to_offset, int64_t count);

// The tensor itself if it may be changed in place, else a copy.
Tensor Writable(Tensor tensor, Arena* arena);

Tensor Zeros(DType dtype, const Shape& shape, Arena* arena);

}  // namespace tfmini
