#include "ir/facts.h"

#include <algorithm>

namespace tfmini {
namespace {

Dim Either(const Dim& a, const Dim& b) { return a == b ? a : Dim(); }

}  // namespace

bool Fact::HasAllValues() const { return !values.empty() && std::ranges::all_of(values, &Dim::is_known); }

MaybeDims DimsOf(const PartialShape& shape) {
  if (!shape) return std::nullopt;
  Dims dims;
  dims.reserve(shape->rank());
  for (const int64_t dim : *shape) dims.push_back(Dim(dim).AsSize());
  return dims;
}

PartialShape NumbersOf(const MaybeDims& dims) {
  if (!dims) return std::nullopt;
  Shape shape;
  for (const Dim& dim : *dims) shape.push_back(dim.number().value_or(-1));
  return shape;
}

Dims Part(const Dims& dims, int first, int last) { return {dims.begin() + first, dims.begin() + last}; }

Dims Joined(Dims head, const Dims& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

Dims With(Dims dims, int axis, Dim inserted) {
  dims.insert(dims.begin() + axis, inserted);
  return dims;
}

Dims Without(Dims dims, int axis) {
  dims.erase(dims.begin() + axis);
  return dims;
}

Dim Product(const MaybeDims& dims) {
  if (!dims) return {};
  Dim product = 1;
  for (const Dim& dim : *dims) product = product * dim;
  return product;
}

MaybeDims Either(const MaybeDims& a, const MaybeDims& b) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  Dims dims(a->size());
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = Either((*a)[i], (*b)[i]);
  return dims;
}

Fact Either(const Fact& a, const Fact& b) {
  return {Either(a.shape, b.shape), a.shape == b.shape ? Either(a.values, b.values).value_or(Dims()) : Dims(),
          Either(a.element, b.element), Either(a.length, b.length)};
}

std::string ToString(const MaybeDims& dims) {
  if (!dims) return "[...]";
  std::string text;
  for (const Dim& dim : *dims) text.append(text.empty() ? "" : ",").append(dim.ToString());
  return "[" + text + "]";
}

}  // namespace tfmini
