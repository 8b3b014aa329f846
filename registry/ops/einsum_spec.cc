#include "registry/ops/einsum_spec.h"

namespace tfmini {

Labels DistinctLabels(const Labels& labels, FunctionRef<bool(int64_t)> test) {
  Labels chosen;
  for (const int64_t label : labels) {
    if (test(label) && !HasLabel(chosen, label)) chosen.push_back(label);
  }
  return chosen;
}

Shape Labelled::Sizes(const Labels& wanted) const {
  Shape sizes;
  for (const int64_t label : wanted) {
    sizes.push_back(HasLabel(labels, label) ? tensor.dim(std::ranges::find(labels, label) - labels.begin()) : 1);
  }
  return sizes;
}

Shape Labelled::Strides(const Labels& wanted) const {
  const Shape own = RowMajorStrides(tensor.shape());
  Shape strides = FilledShape(wanted.rank(), 0);
  for (int i = 0; i < wanted.rank(); ++i) {
    for (int axis = 0; axis < labels.rank(); ++axis) strides[i] += labels[axis] == wanted[i] ? own[axis] : 0;
  }
  return strides;
}

bool Labelled::IsOrderedAs(const Labels& order) const {
  const Shape sizes = Sizes(order);
  const Shape strides = Strides(order);
  const Shape dense = RowMajorStrides(sizes);
  for (int i = 0; i < order.rank(); ++i) {
    if (sizes[i] != 1 && strides[i] != dense[i]) return false;
  }
  return true;
}

EinsumSpec::Subscripts EinsumSpec::Subscripts::Parse(std::string_view text) {
  Subscripts term;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '.') {
      term.letters.push_back(static_cast<unsigned char>(text[i]));
    } else if (term.ellipsis < 0 && text.substr(i, 3) == "...") {
      term.ellipsis = term.letters.rank();
      i += 2;
    } else {
      Fail("the subscripts '{}' have dots that are not one ellipsis", text);
    }
  }
  return term;
}

Labels EinsumSpec::Subscripts::Expanded(int unnamed) const {
  const int split = std::max(ellipsis, 0);
  Labels labels = SubShape(letters, 0, split);
  for (int i = unnamed; i > 0; --i) labels.push_back(-i);
  return Concatenated(labels, SubShape(letters, split, letters.rank()));
}

EinsumSpec::EinsumSpec(const NodeView& node) : equation_(node.attrs.String("equation")) {
  const std::string_view text = equation_;
  const size_t arrow = text.find("->");
  if (arrow == std::string_view::npos || arrow != text.rfind("->")) Fail("the equation '{}' needs one '->'", text);
  for (size_t start = 0; start <= arrow;) {
    const size_t end = std::min(text.find(',', start), arrow);
    inputs_.push_back(Subscripts::Parse(text.substr(start, end - start)));
    start = end + 1;
  }
  output_ = Subscripts::Parse(text.substr(arrow + 2));
  if (inputs_.size() > 2 || inputs_.size() != node.input_types.size()) {
    Fail("the equation '{}' has {} operands and the node has {}; both must be 1 or both 2", text, inputs_.size(),
         node.input_types.size());
  }
  for (const int64_t label : output_.letters) {
    if (HasLabel(inputs_.front().letters, label) || HasLabel(inputs_.back().letters, label)) continue;
    Fail("the output of '{}' has a label that no input has", text);
  }
}

EinsumSpec::Terms EinsumSpec::Resolve(const KernelContext& context) const {
  const int last = context.num_inputs() - 1;
  const Labelled a = Operand(context, 0);
  const Labelled b = Operand(context, last);
  CheckSizes(a, b);
  const int unnamed =
      std::max(a.labels.rank() - inputs_[0].letters.rank(), b.labels.rank() - inputs_[last].letters.rank());
  if (unnamed > 0 && output_.ellipsis < 0) Fail("the output of '{}' needs an ellipsis for {} axes", equation_, unnamed);
  return {a, b, output_.Expanded(unnamed)};
}

Labelled EinsumSpec::Operand(const KernelContext& context, int i) const {
  const Tensor& x = context.input(i);
  const int unnamed = x.rank() - inputs_[i].letters.rank();
  if (unnamed < 0 || (unnamed > 0 && inputs_[i].ellipsis < 0)) {
    Fail("input {} has shape {}, but '{}' names {} of its axes", i, x.shape(), equation_, inputs_[i].letters.rank());
  }
  return {x, inputs_[i].Expanded(unnamed)};
}

void EinsumSpec::CheckSizes(const Labelled& a, const Labelled& b) const {
  const Labels labels = Concatenated(a.labels, b.labels);
  const Shape sizes = Concatenated(a.tensor.shape(), b.tensor.shape());
  for (int i = 0; i < labels.rank(); ++i) {
    const int64_t first = sizes[std::ranges::find(labels, labels[i]) - labels.begin()];
    if (labels[i] < 0 || sizes[i] == first) continue;
    Fail("one label of '{}' stands for axes of sizes {} and {}", equation_, first, sizes[i]);
  }
}

}  // namespace tfmini
