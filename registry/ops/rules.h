// The rules for shapes that ops of many families have.
#pragma once

#include <algorithm>

#include "core/shapes.h"
#include "ir/rule_context.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"

namespace tfmini {

// Every output has the shape of that input.
template <int kInput = 0>
void Like(RuleContext& context) {
  context.SetAll(context.ShapeOf(kInput));
}

// Every output has the shape that the input holds.
template <int kInput = 0>
void SizedBy(RuleContext& context) {
  context.SetAll(context.Sizes(kInput));
}

// The outputs have these ranks; the last stands for any further outputs, and -1 for a rank that cannot be told.
template <int... kRanks>
void Ranks(RuleContext& context) {
  constexpr int kEach[] = {kRanks...};
  for (int i = 0; i < context.num_outputs(); ++i) {
    const int rank = kEach[std::min<size_t>(i, sizeof...(kRanks) - 1)];
    if (rank >= 0) context.Set(i, Dims(rank));
  }
}

inline void Scalars(RuleContext& context) { context.SetAll(Dims()); }

// The inputs from that one on have the output's shape.
template <int kFirst = 0>
void Alike(RuleContext& context) {
  MaybeDims shape;
  for (int i = kFirst; i < context.num_inputs(); ++i) shape = Both(shape, context.ShapeOf(i));
  context.Set(0, shape);
}

// The first output follows the rule, and the others are the scalar bounds of its range.
template <void (*kRule)(RuleContext&)>
void Quantized(RuleContext& context) {
  for (int i = 1; i < context.num_outputs(); ++i) context.Set(i, Dims());
  std::vector<Fact> first(1);
  RuleContext inner = context.Into(first);
  kRule(inner);
  context.Set(0, first[0].shape);
}

// The dimensions of an input without its last `dropped`, and then `tail`.
inline Dims WithTail(const RuleContext& context, int input, int dropped, const Dims& tail) {
  const Dims& dims = context.DimsOf(input);
  if (RankOf(dims) < dropped) throw NotKnown();
  return Joined(Part(dims, 0, RankOf(dims) - dropped), tail);
}

// The dimensions of an input from `first` on, after `head`.
inline Dims WithHead(const Dims& head, const RuleContext& context, int input, int first) {
  const Dims& dims = context.DimsOf(input);
  if (RankOf(dims) < first) throw NotKnown();
  return Joined(head, Part(dims, first, RankOf(dims)));
}

inline Dim DimAt(const RuleContext& context, int input, int64_t axis) {
  return context.DimsOf(input)[AxisAmong(axis, RankOf(context.DimsOf(input)))];
}

// For costs, where the graph leaves sizes open: a batch counts as 1, and any other dimension as kGuessedDim. This is
// the product of all dimensions but the last `dropped`.
inline constexpr double kGuessedDim = 32;
inline double GuessElements(const MaybeDims& shape, int default_rank, int dropped) {
  const Dims dims = shape.value_or(Dims(default_rank));
  double product = 1;
  for (int axis = 0; axis < RankOf(dims) - dropped; ++axis) {
    product *= static_cast<double>(dims[axis].number().value_or(axis == 0 ? 1 : kGuessedDim));
  }
  return product;
}
inline double GuessLastDim(const MaybeDims& shape) {
  return shape && !shape->empty() ? static_cast<double>(shape->back().number().value_or(kGuessedDim)) : kGuessedDim;
}

// Of a convolution or a matmul: each position of the result meets all of input 1.
template <int kRank>
Cost WeightedCost(const RuleContext& context) {
  return {GuessElements(context.output(0).shape, kRank, 1), GuessElements(context.ShapeOf(1), 2, 0)};
}

inline void Broadcasts(RuleContext& context) {
  MaybeDims shape = Dims();
  for (int i = 0; i < context.num_inputs(); ++i) shape = Broadcast(shape, context.ShapeOf(i));
  context.Set(0, shape);
}

}  // namespace tfmini
