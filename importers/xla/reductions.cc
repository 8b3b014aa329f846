// Products, reductions and sorts.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/types.h"
#include "importers/xla/operations.h"

namespace tfmini::xla {
namespace {

// Halves the first axis until one row is left, or for an open size as often as any size needs.
Refs ReduceRows(Builder& b, Refs rows, const Refs& initials, Size count, int rank, const Formula& reducer) {
  constexpr int kMostRounds = 31;
  for (int round = 0; round < kMostRounds && count.number != 1; ++round) {
    const Size half = Max((count + 1) / 2, 1);
    Sizes pairs(2 * static_cast<size_t>(rank), 0);
    pairs[1] = half * 2 - count;
    const Ref paddings = b.Add("Reshape", {b.Vector(pairs), b.Vector(Axes{rank, 2})});
    Refs halves(2 * rows.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      const Ref even = pairs[1].number == 0 ? rows[i] : b.Add("PadV2", {rows[i], paddings, initials[i]});
      halves[i] = b.Add("Split", {b.Scalar(0), even}, {{"num_split", Attr::Int(2)}});
      halves[rows.size() + i] = {halves[i].step, 1};
    }
    rows = b.Apply(reducer, halves);
    Require(rows.size() == initials.size(), "the reducer gives another number of results");
    count = half;
  }
  for (Ref& row : rows) row = b.Add("Squeeze", {row}, {{"squeeze_dims", Attr::Ints({0})}});
  return rows;
}

// Whether the two are one function, of the first of each pair of arguments and of the second.
bool AreMirrored(const Formula& formula, Ref first, Ref second) {
  std::set<std::pair<Ref, Ref>> seen;
  for (std::vector<std::pair<Ref, Ref>> open = {{first, second}}; !open.empty();) {
    const auto [a, b] = open.back();
    open.pop_back();
    if (!seen.insert({a, b}).second) continue;
    if (a.step == Ref::kArgument || b.step == Ref::kArgument) {
      if (a.step != b.step || a.port % 2 != 0 || b.port != a.port + 1) return false;
      continue;
    }
    const Step& x = formula.steps[a.step];
    const Step& y = formula.steps[b.step];
    if (a.port != b.port || x.op != y.op || x.attrs != y.attrs || x.inputs.size() != y.inputs.size()) return false;
    for (size_t i = 0; i < x.inputs.size(); ++i) open.emplace_back(x.inputs[i], y.inputs[i]);
  }
  return true;
}

}  // namespace

std::string_view SoleOp(const Formula& formula) {
  if (formula.results.size() != 1 || formula.results[0].step == Ref::kArgument) return {};
  const Step& step = formula.steps[formula.results[0].step];
  return step.inputs == Refs{{Ref::kArgument, 0}, {Ref::kArgument, 1}} ? std::string_view(step.op) : std::string_view();
}

bool IsNeutral(std::string_view op, const Value& initial) {
  static const std::map<std::string_view, double> kNeutral = {
      {"AddV2", 0}, {"Mul", 1}, {"Maximum", -INFINITY}, {"Minimum", INFINITY}, {"LogicalAnd", 1}, {"LogicalOr", 0}};
  return kNeutral.contains(op) && initial.splat == kNeutral.at(op);
}

Ref Dot(Builder& b, const Value& x, const DotAxes& x_axes, const Value& y, const DotAxes& y_axes) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  const Axes x_paired = Joined(x_axes.batch, x_axes.contracted);
  const Axes y_paired = Joined(y_axes.batch, y_axes.contracted);
  const Axes x_free = OtherAxes(x.rank(), x_paired);
  const Axes y_free = OtherAxes(y.rank(), y_paired);
  Require(x_axes.batch.size() == y_axes.batch.size() && x_paired.size() == y_paired.size() &&
              x_paired.size() + x_free.size() == x.shape.size() && y_paired.size() + y_free.size() == y.shape.size(),
          "the factors' axes do not pair up");
  if (x.rank() == 2 && y.rank() == 2 && x_axes.batch.empty() && x_paired.size() == 1) {
    return b.Add("MatMul", {x.ref, y.ref},
                 {{"transpose_a", Attr::Bool(x_paired[0] == 0)}, {"transpose_b", Attr::Bool(y_paired[0] == 1)}});
  }
  std::string left;
  std::string right(y.rank(), ' ');
  std::string result;
  for (int axis = 0; axis < x.rank(); ++axis) left += At(kLetters, axis);
  for (size_t i = 0; i < y_paired.size(); ++i) right[y_paired[i]] = left[x_paired[i]];
  for (const int64_t axis : Joined(x_axes.batch, x_free)) result += left[axis];
  for (const int64_t axis : y_free) result += right[axis] = At(kLetters, x.rank() + axis);
  return b.Add("Einsum", {x.ref, y.ref}, {{"equation", Attr::String(fmt::format("{},{}->{}", left, right, result))}});
}

Refs Reduce(Builder& b, const Values& operands, const Values& initials, const Axes& axes, const Formula& reducer) {
  static const std::map<std::string_view, std::string> kReductions = {{"AddV2", "Sum"},      {"Mul", "Prod"},
                                                                      {"Maximum", "Max"},    {"Minimum", "Min"},
                                                                      {"LogicalAnd", "All"}, {"LogicalOr", "Any"}};
  Require(!operands.empty() && operands.size() == initials.size(), "each operand needs an initial value");
  Refs first;
  for (const Value& initial : initials) first.push_back(initial.ref);
  Refs rows;
  if (const std::string_view op = SoleOp(reducer); operands.size() == 1 && kReductions.contains(op)) {
    rows = {b.Add(kReductions.at(op), {operands[0].ref, b.Vector(axes)})};
    if (IsNeutral(op, initials[0])) return rows;
  } else {
    const Axes kept = OtherAxes(operands[0].rank(), axes);
    const Sizes dims = b.DimsOf(operands[0]);
    Sizes shape = {1};
    for (const int64_t axis : axes) shape[0] = shape[0] * At(dims, axis);
    for (const int64_t axis : kept) shape.push_back(dims[axis]);
    for (const Value& x : operands)
      rows.push_back(b.Add("Reshape", {b.Permuted(x, Joined(axes, kept)).ref, b.Vector(shape)}));
    rows = ReduceRows(b, rows, first, shape[0], static_cast<int>(shape.size()), reducer);
  }
  first.insert(first.end(), rows.begin(), rows.end());
  return b.Apply(reducer, first);
}

Refs Sort(Builder& b, const Values& operands, int64_t axis, const Formula& comparator) {
  const Ref root = At(comparator.results, 0);
  const Step* test = root.step != Ref::kArgument ? &comparator.steps[root.step] : nullptr;
  if (test == nullptr || (test->op != "Less" && test->op != "Greater") || test->inputs.size() != 2 ||
      !AreMirrored(comparator, test->inputs[0], test->inputs[1])) {
    Fail(ErrorCode::kUnsupported, "a sort by several keys, or by another test than < or >, is not supported");
  }
  const int rank = At(operands, 0).rank();
  if (axis < 0) axis += rank;
  const Axes order = Joined(OtherAxes(rank, {axis}), {axis});
  Refs pairs;
  for (const Value& x : operands) pairs.insert(pairs.end(), 2, b.Permuted(x, order).ref);
  Ref key = b.Apply({comparator.steps, {test->inputs[0]}}, pairs)[0];
  if (test->op == "Less") {
    const Attr* type = test->attrs.Find("T");
    Require(type != nullptr && type->ints.size() == 1, "the comparison has no type");
    key = b.Add(IsFloat(static_cast<DType>(type->ints[0])) ? "Neg" : "Invert", {key});
  }
  const Ref places = {b.Add("TopKV2", {key, b.Scalar(b.DimsOf(operands[0])[axis])}).step, 1};
  Refs sorted;
  for (size_t i = 0; i < pairs.size(); i += 2) {
    sorted.push_back(b.Unpermuted(
        b.Add("GatherV2", {pairs[i], places, b.Scalar(rank - 1)}, {{"batch_dims", Attr::Int(rank - 1)}}), order));
  }
  return sorted;
}

}  // namespace tfmini::xla
