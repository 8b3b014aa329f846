#include "ir/facts.h"

#include <algorithm>

#include "core/errors.h"

namespace tfmini {

PartialShape Either(const PartialShape& a, const PartialShape& b) {
  if (!a || !b || a->rank() != b->rank()) return std::nullopt;
  Shape shape = *a;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != (*b)[axis]) shape[axis] = kUnknown;
  }
  return shape;
}

Fact Either(const Fact& a, const Fact& b) {
  Fact fact{Either(a.shape, b.shape), {}, Either(a.element, b.element), a.length == b.length ? a.length : kUnknown};
  for (size_t i = 0; a.shape == b.shape && a.values.size() == b.values.size() && i < a.values.size(); ++i) {
    fact.values.push_back(a.values[i] == b.values[i] ? a.values[i] : std::nullopt);
  }
  return fact;
}

PartialShape Both(const PartialShape& a, const PartialShape& b) {
  if (!AreCompatible(a, b)) Fail("shapes {} and {} differ", ToString(a), ToString(b));
  return MergeShapes(a, b);
}

PartialShape Broadcast(const PartialShape& a, const PartialShape& b) {
  if (!a || !b) return std::nullopt;
  const int rank = std::max(a->rank(), b->rank());
  Shape x = Concatenated(FilledShape(rank - a->rank(), 1), *a);
  Shape y = Concatenated(FilledShape(rank - b->rank(), 1), *b);
  for (int axis = 0; axis < rank; ++axis) {
    if (x[axis] < 0 && y[axis] != 1) x[axis] = y[axis];
    if (y[axis] < 0 && x[axis] != 1) y[axis] = x[axis];
  }
  return BroadcastShapes(x, y);
}

int64_t ElementCount(const PartialShape& shape) {
  return shape && IsFullyKnown(shape) ? shape->num_elements() : kUnknown;
}

int64_t DimSum(int64_t a, int64_t b) { return a < 0 || b < 0 ? kUnknown : CheckedAdd(a, b); }

MaybeInts ValuesOfDims(const Shape& dims) {
  MaybeInts values;
  for (const int64_t dim : dims) values.push_back(dim < 0 ? std::nullopt : MaybeInt(dim));
  return values;
}

const Shape& RuleContext::Dims(int i) const {
  const PartialShape& shape = ShapeOf(i);
  if (!shape) Fail("the rank of input {} is unknown", i);
  return *shape;
}

Shape RuleContext::Dims(int i, int rank) const {
  return Both(ShapeOf(i), FilledShape(rank, kUnknown)).value_or(Shape());
}

MaybeInts RuleContext::Values(int i) const {
  constexpr int64_t kMostElements = 512;
  if (!input(i).values.empty()) return input(i).values;
  const int64_t count = ElementCount(ShapeOf(i));
  if (count < 0 || count > kMostElements) Fail("input {} is not known to be small", i);
  return MaybeInts(count);
}

Shape RuleContext::ValuesAsDims(int i) const {
  Shape dims;
  for (const MaybeInt value : Values(i)) dims.push_back(std::max(value.value_or(kUnknown), kUnknown));
  return dims;
}

MaybeInt RuleContext::Value(int i) const { return input(i).values.size() == 1 ? input(i).values[0] : std::nullopt; }

std::vector<int64_t> RuleContext::Ints(int i) const {
  std::vector<int64_t> ints;
  for (const MaybeInt value : Values(i)) {
    if (!value) Fail("an element of input {} is unknown", i);
    ints.push_back(*value);
  }
  return ints;
}

int64_t RuleContext::Int(int i) const {
  const MaybeInt value = Value(i);
  if (!value) Fail("input {} is no known number", i);
  return *value;
}

void RuleContext::Set(int i, PartialShape shape, MaybeInts values) {
  output(i).shape = std::move(shape);
  output(i).values = std::move(values);
}

void RuleContext::SetAll(const PartialShape& shape) {
  for (Fact& fact : outputs_) fact.shape = shape;
}

void ShapeRules::Add(std::string_view ops, Rule rule) {
  for (size_t start = 0; start < ops.size();) {
    const size_t end = std::min(ops.find(' ', start), ops.size());
    rules_[ops.substr(start, end - start)] = rule;
    start = end + 1;
  }
}

ShapeRules::Rule ShapeRules::Find(std::string_view op) const {
  const auto found = rules_.find(op);
  return found == rules_.end() ? nullptr : found->second;
}

}  // namespace tfmini
