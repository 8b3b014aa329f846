#include "ir/rule_context.h"

#include <algorithm>

namespace tfmini {
namespace {

// A number tells more than a symbol, and that more than nothing.
Dim Both(const Dim& a, const Dim& b) {
  if (a.number() && b.number() && a != b) throw NotKnown();
  return b.number() || !a.is_known() ? b : a;
}

// Two different symbols may stand for 1 and anything.
Dim Broadcast(const Dim& a, const Dim& b) {
  if (a == 1 || b == 1) return a == 1 ? b : a;
  return a.number() || b.number() || a == b ? Both(a, b) : Dim();
}

}  // namespace

const Fact& RuleContext::input(int i) const {
  if (i < 0 || i >= num_inputs()) throw NotKnown();
  return *inputs_[i];
}

const Dims& RuleContext::DimsOf(int i) const {
  const MaybeDims& shape = ShapeOf(i);
  if (!shape) throw NotKnown();
  return *shape;
}

Dims RuleContext::DimsOf(int i, int rank) const { return Both(ShapeOf(i), Dims(rank)).value_or(Dims()); }

Dims RuleContext::Values(int i) const {
  constexpr int64_t kMostElements = 512;
  if (!input(i).values.empty()) return input(i).values;
  const int64_t count = Product(ShapeOf(i)).number().value_or(-1);
  if (count < 0 || count > kMostElements) throw NotKnown();
  return Dims(count);
}

Dims RuleContext::Sizes(int i) const {
  Dims sizes = Values(i);
  std::ranges::transform(sizes, sizes.begin(), &Dim::AsSize);
  return sizes;
}

Dim RuleContext::Value(int i) const { return input(i).values.size() == 1 ? input(i).values[0] : Dim(); }

std::vector<int64_t> RuleContext::Ints(int i) const {
  std::vector<int64_t> ints;
  for (const Dim& value : Values(i)) {
    const std::optional<int64_t> number = value.number();
    if (!number) throw NotKnown();
    ints.push_back(*number);
  }
  return ints;
}

int64_t RuleContext::Int(int i) const {
  const std::optional<int64_t> number = Value(i).number();
  if (!number) throw NotKnown();
  return *number;
}

void RuleContext::Set(int i, MaybeDims shape, Dims values) {
  output(i).shape = std::move(shape);
  output(i).values = std::move(values);
}

void RuleContext::SetAll(const MaybeDims& shape) {
  for (Fact& fact : outputs_) fact.shape = shape;
}

int AxisAmong(int64_t axis, int count) {
  if (axis < -count || axis >= count) throw NotKnown();
  return static_cast<int>(axis < 0 ? axis + count : axis);
}

MaybeDims Both(const MaybeDims& a, const MaybeDims& b) {
  if (!a || !b) return a ? a : b;
  if (a->size() != b->size()) throw NotKnown();
  Dims dims(a->size());
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = Both((*a)[i], (*b)[i]);
  return dims;
}

MaybeDims Broadcast(const MaybeDims& a, const MaybeDims& b) {
  if (!a || !b) return std::nullopt;
  const bool is_first_longer = a->size() >= b->size();
  Dims dims = is_first_longer ? *a : *b;
  const Dims& other = is_first_longer ? *b : *a;
  for (int back = 1; back <= RankOf(other); ++back)
    dims.end()[-back] = Broadcast(dims.end()[-back], other.end()[-back]);
  return dims;
}

void Forward(RuleContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) context.output(i) = context.input(0);
}

}  // namespace tfmini
