#include "compiler/passes/shape_terms.h"

#include "compiler/passes/passes.h"

namespace tfmini {
namespace {

using Terms = std::vector<ShapeTerm>;

constexpr int kMostAxes = 64;

std::optional<Terms> ProductOf(const Terms& terms) {
  ShapeTerm product;
  for (const ShapeTerm term : terms) {
    if ((product.axes & term.axes) != 0 || __builtin_mul_overflow(product.factor, term.factor, &product.factor)) {
      return std::nullopt;
    }
    product.axes |= term.axes;
  }
  return Terms{product};
}

std::optional<Terms> Picked(const Terms& terms, const std::optional<Shape>& indices) {
  if (!indices) return std::nullopt;
  Terms picked;
  for (const int64_t index : *indices) {
    if (index < 0 || index >= std::ssize(terms)) return std::nullopt;
    picked.push_back(terms[index]);
  }
  return picked;
}

bool TakesOneItem(const Node& slice) {
  const AttrMap& attrs = slice.attrs;
  return attrs.Int("shrink_axis_mask") == 1 &&
         (attrs.Int("begin_mask") | attrs.Int("ellipsis_mask") | attrs.Int("new_axis_mask")) == 0;
}

}  // namespace

Terms ShapeTerms::Leading(int count) const {
  Terms terms;
  for (int axis = 0; axis < count; ++axis) terms.push_back(Product(axis, axis + 1));
  return terms;
}

ShapeTerm ShapeTerms::Product(int first, int last) const {
  ShapeTerm product;
  for (int axis = first; axis < last; ++axis) {
    int64_t factor = 0;
    if (shape_[axis] >= 0 && !__builtin_mul_overflow(product.factor, shape_[axis], &factor)) {
      product.factor = factor;
    } else {
      product.axes |= uint64_t{1} << (axis % kMostAxes);
    }
  }
  return product;
}

std::optional<Terms> ShapeTerms::At(Edge edge) {
  int budget = 64;
  return shape_.rank() <= kMostAxes ? At(edge, budget) : std::nullopt;
}

std::optional<Terms> ShapeTerms::At(Edge edge, int& budget) {
  Terms terms;
  if (const std::optional<Shape> constant = IntsAt(graph_, edge)) {
    KeepContextOf(graph_, edge, context_);
    for (const int64_t value : *constant) terms.push_back({.factor = value});
    return terms;
  }
  const Node& node = graph_[edge.node];
  context_.insert(context_.end(), node.after.begin(), node.after.end());
  for (const Edge input : node.inputs) {
    if (graph_.ConstantAt(input) != nullptr) KeepContextOf(graph_, input, context_);
  }
  if (node.op == "Shape" && node.inputs[0] == tensor_) return Leading(shape_.rank());
  const bool joins = node.op == "Pack" || node.op == "ConcatV2";
  const bool picks =
      (node.op == "GatherV2" && node.attrs.Int("batch_dims") == 0) || (node.op == "StridedSlice" && TakesOneItem(node));
  const bool reduces = node.op == "Prod" && IntsAt(graph_, node.inputs[1]) == Shape{0};
  if (--budget < 0 || !(joins || picks || reduces || node.op == "Mul")) return std::nullopt;

  const size_t operands = picks || reduces ? 1 : node.inputs.size() - (node.op == "ConcatV2" ? 1 : 0);
  for (size_t i = 0; i < operands; ++i) {
    const std::optional<Terms> operand = At(node.inputs[i], budget);
    if (!operand || (node.op == "Mul" && operand->size() != 1)) return std::nullopt;
    terms.insert(terms.end(), operand->begin(), operand->end());
  }
  if (joins) return terms;
  return picks ? Picked(terms, IntsAt(graph_, node.inputs[1])) : ProductOf(terms);
}

}  // namespace tfmini
