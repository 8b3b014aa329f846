// The parts in which a partitioned variable is saved and restored.
#pragma once

#include <string>
#include <string_view>

#include "tfmini/tensor.h"

namespace tfmini {

// A box inside a tensor.
struct Slice {
  static constexpr int64_t kAll = -1;  // A length: the whole axis.

  static Slice Whole(int rank);
  // The same box without kAll. Throws Error unless it lies inside `shape`.
  Slice Within(const Shape& shape) const;
  bool operator==(const Slice&) const = default;

  Shape starts;
  Shape lengths;
};

// The `shape_and_slice` input of the restore ops.
struct SliceRequest {
  Shape shape;  // Of the whole variable.
  Slice slice;
};

// Reads a text such as "10 4 0,5:-". Throws Error.
SliceRequest ParseSliceRequest(std::string_view text);

// The key under which a table holds a slice of a variable.
std::string SliceKey(std::string_view name, const Slice& slice);

// These take boxes without kAll, of one rank.
Slice Intersection(const Slice& a, const Slice& b);
// Copies the elements that both boxes have. Each tensor holds its box.
void CopyIntersection(const Tensor& from, const Slice& from_box, Tensor& to, const Slice& to_box);

}  // namespace tfmini
