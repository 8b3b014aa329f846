// What is known of a value before the run. A fact holds in every run that succeeds.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/dim.h"
#include "tfmini/shape.h"

namespace tfmini {

using Dims = std::vector<Dim>;
using MaybeDims = std::optional<Dims>;  // Nothing stands for an unknown rank.

struct Fact {
  bool operator==(const Fact&) const = default;

  // -1 if it is unknown.
  int rank() const { return shape ? static_cast<int>(shape->size()) : -1; }
  // Whether it is a small integer tensor whose every element is known, if only in symbols.
  bool HasAllValues() const;

  // On a node, each dimension is known: it has a symbol of its own if nothing more can be said.
  MaybeDims shape;
  Dims values;  // Every element of a small integer tensor, or none.

  // Of a TensorArray or a TensorList: the shape that its elements are checked against, and their number. Of a
  // variable: its value's shape.
  MaybeDims element;
  Dim length;
  // Of a TensorArray's handle, and of a flow after which all its elements have that shape: the node that made the
  // array.
  const void* array = nullptr;
};

// In a Shape, -1 stands for whatever is no number.
MaybeDims DimsOf(const PartialShape& shape);
PartialShape NumbersOf(const MaybeDims& dims);

// Dimensions [first, last), and lists of them end to end.
Dims Part(const Dims& dims, int first, int last);
Dims Joined(Dims head, const Dims& tail);
Dims With(Dims dims, int axis, Dim inserted);
Dims Without(Dims dims, int axis);
Dim Product(const MaybeDims& dims);

// What holds for a tensor that is either of two.
MaybeDims Either(const MaybeDims& a, const MaybeDims& b);
Fact Either(const Fact& a, const Fact& b);

// Such as "[s1,224,224,3]".
std::string ToString(const MaybeDims& dims);

}  // namespace tfmini
