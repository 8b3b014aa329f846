#include "registry/ops/attention_spec.h"

#include <algorithm>
#include <array>

#include "ir/body.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

using Masking = AttentionLayout::Masking;

enum Role { kQuery, kKey, kValue, kOutput, kFirstMask, kRoles = kFirstMask + AttentionLayout::kMostMasks };

// One index of the whole computation, and how far each operand moves with it.
struct Axis {
  int64_t size = 1;
  int64_t steps[kRoles] = {};
};

// A label for each axis of a product's operands and result. Negative ones may broadcast.
struct Labels {
  Shape operands[2];
  Shape result;
};

Labels LabelsOf(const Node& product, int rank_a, int rank_b) {
  Labels labels;
  if (product.op == op::kEinsum) {
    Shape* term = &labels.operands[0];
    for (const char c : product.attrs.String("equation")) {
      if (c == ',') term = &labels.operands[1];
      if (c == '>') term = &labels.result;
      if (c != ',' && c != '-' && c != '>') term->push_back(static_cast<unsigned char>(c));
    }
  } else {
    const auto batched = [](int rank, const Shape& matrix) {
      Shape term;
      for (int axis = 2 - rank; axis < 0; ++axis) term.push_back(axis);
      return Concatenated(term, matrix);
    };
    labels = {{batched(rank_a, product.attrs.Bool("adj_x") ? Shape{'k', 'm'} : Shape{'m', 'k'}),
               batched(rank_b, product.attrs.Bool("adj_y") ? Shape{'n', 'k'} : Shape{'k', 'n'})},
              batched(std::max(rank_a, rank_b), {'m', 'n'})};
  }
  if (labels.operands[0].rank() != rank_a || labels.operands[1].rank() != rank_b) Fail("the ranks do not fit");
  return labels;
}

}  // namespace

// Every function throws Error where the layout cannot follow.
class AttentionSpec::Tracer {
 public:
  Tracer(AttentionSpec& spec, const KernelContext& context) : spec_(spec), layout_(spec.layout_), context_(context) {}

  void Run() {
    layout_ = {.score_scale = 1, .output_scale = 1};
    for (size_t i = 0; i < spec_.body_->nodes.size(); ++i) {
      const Node& part = spec_.body_->nodes[i];
      if (part.is_const()) continue;
      spec_.views_[i].empty() ? Advance(part) : Rearrange(part, spec_.views_[i]);
    }
    Finish();
  }

 private:
  static constexpr int kNone = 0;  // An axis of size 1.

  const Tensor* Constant(Edge edge) const { return spec_.body_->ConstantAt(edge); }
  const Tensor& Given(Edge edge) const {
    return edge.node == kOuterInput ? context_.input(edge.port) : *Constant(edge);
  }
  bool IsScores(Edge edge) const {
    return edge.node != kOuterInput && Constant(edge) == nullptr && spec_.views_[edge.node].empty();
  }

  Shape Ints(Edge edge) const {
    RequireRank(Given(edge), 1, "a list of dimensions");
    return ShapeFromTensor(Given(edge), "a list of dimensions");
  }

  StridedView View(Edge edge) const {
    if (edge.node == kOuterInput) return StridedView::Of(edge.port, Given(edge).shape());
    if (spec_.views_[edge.node].empty()) Fail("an operand is a scalar");
    return spec_.views_[edge.node][edge.port];
  }

  float Factor(const Node& part, int input) const {
    const Tensor* constant = Constant(part.inputs[input]);
    if (constant == nullptr) Fail("a factor is no constant");
    return part.op == op::kMul ? *constant->data<float>() : 1 / *constant->data<float>();
  }

  void Rearrange(const Node& part, std::vector<StridedView>& views) const {
    const std::vector<Edge>& in = part.inputs;
    if (part.op == op::kReshape) {
      views[0] = View(in[0]).Reshaped(Ints(in[1]));
    } else if (part.op == op::kTranspose) {
      views[0] = View(in[0]).Transposed(Ints(in[1]));
    } else if (part.op == op::kDiagonals) {
      views[0] = View(in[0]).AsDiagonals(Ints(in[1]));
    } else if (part.op == op::kSplit || part.op == op::kUnpack) {
      const bool splits = part.op == op::kSplit;
      const int64_t axis = splits ? ScalarInt(Given(in[0]), "the axis") : part.attrs.Int("axis");
      for (int64_t i = 0; i < std::ssize(views); ++i)
        views[i] = View(in.back()).Piece(axis, i, std::ssize(views), splits);
    } else {
      const int side = Constant(in[0]) != nullptr ? 1 : 0;
      views[0] = View(in[side]);
      views[0].scale *= Factor(part, 1 - side);
    }
  }

  void Advance(const Node& part) {
    if (part.op == op::kTranspose) {
      order_ = Permuted(order_, Ints(part.inputs[1]));
    } else if (part.op == op::kSoftmax) {
      if (order_.rank() == 0) Fail("the scores are a scalar");
      keys_ = order_.end()[-1];
      layout_.keys = axes_[keys_].size;
      layout_.score_masks = layout_.mask_count;
    } else if (part.op->Has(kBatchedProduct)) {
      keys_ == kNone ? Score(part) : Mix(part);
    } else {
      Mask(part);
    }
  }

  int64_t NewAxis() {
    if (axis_count_ == std::ssize(axes_)) Fail("there are too many axes");
    return axis_count_++;
  }

  void Place(const StridedView& view, int role) { places_[role] = {view.input, view.offset}; }

  void Join(int64_t number, bool broadcasts, const StridedView& view, int axis, int role) {
    Axis& joined = axes_[number];
    const int64_t size = view.dims[axis];
    if (size != joined.size && !(broadcasts && (size == 1 || joined.size == 1))) Fail("the shapes do not fit");
    joined.size = std::max(joined.size, size);
    joined.steps[role] = size == 1 ? 0 : view.strides[axis];
  }

  // `order_` has the axes for the labels `known`. Both gain those that only the view has.
  void Bind(const StridedView& view, const Shape& labels, int role, Shape& known) {
    for (int axis = 0; axis < labels.rank(); ++axis) {
      const int64_t at = std::ranges::find(known, labels[axis]) - known.begin();
      const bool is_new = at == known.rank();
      if (is_new) {
        known.push_back(labels[axis]);
        order_.push_back(NewAxis());
      }
      Join(order_[at], is_new || labels[axis] < 0, view, axis, role);
    }
    Place(view, role);
  }

  // Leaves the axes of the result in `order_`, and returns the one that is summed over.
  int64_t Contract(const Shape& known, const Shape& result) {
    const Shape all = std::exchange(order_, {});
    for (const int64_t label : result) order_.push_back(all[std::ranges::find(known, label) - known.begin()]);
    return *std::ranges::find_if(all, [this](int64_t axis) { return std::ranges::count(order_, axis) == 0; });
  }

  // Which operand holds the keys is settled at the end.
  void Score(const Node& product) {
    const StridedView a = View(product.inputs[0]);
    const StridedView b = View(product.inputs[1]);
    const Labels labels = LabelsOf(product, a.dims.rank(), b.dims.rank());
    Shape known;
    Bind(a, labels.operands[0], kQuery, known);
    Bind(b, labels.operands[1], kKey, known);
    depth_ = Contract(known, labels.result);
    layout_.score_scale = a.scale * b.scale;
  }

  void Mix(const Node& product) {
    const int side = IsScores(product.inputs[0]) ? 0 : 1;
    const StridedView values = View(product.inputs[1 - side]);
    const int ranks[] = {order_.rank(), values.dims.rank()};
    const Labels labels = LabelsOf(product, ranks[side], ranks[1 - side]);
    Shape known = labels.operands[side];
    Bind(values, labels.operands[1 - side], kValue, known);
    if (known.rank() > ranks[0]) width_ = order_.end()[-1];
    if (Contract(known, labels.result) != keys_ || axes_[keys_].size != layout_.keys) Fail("the keys are not summed");
    layout_.output_scale = values.scale;
  }

  void Mask(const Node& part) {
    const bool selects = part.op == op::kSelectV2;
    const int first = selects ? 1 : 0;
    const bool comes_first = IsScores(part.inputs[first]);
    const int other = first + (comes_first ? 1 : 0);
    if (!selects && Constant(part.inputs[other]) != nullptr) {
      layout_.score_scale *= Factor(part, other);
      return;
    }
    const StridedView view = View(part.inputs[selects ? 0 : other]);
    if (view.scale != 1) Fail("a mask is scaled");
    if (layout_.mask_count == AttentionLayout::kMostMasks) Fail("there are too many masks");
    const int role = kFirstMask + layout_.mask_count;
    AttentionLayout::Mask& mask = layout_.masks[layout_.mask_count++];
    mask.masking = selects                 ? (comes_first ? Masking::kKeep : Masking::kDrop)
                   : part.op == op::kAddV2 ? Masking::kAdd
                   : part.op == op::kSub   ? Masking::kSubtract
                   : part.op == op::kMul   ? Masking::kMultiply
                                           : Masking::kDivide;
    if (selects) mask.otherwise = *Given(part.inputs[other]).data<float>();
    while (order_.rank() < view.dims.rank()) order_ = WithAxisInserted(order_, 0, NewAxis());
    const int skipped = order_.rank() - view.dims.rank();
    for (int axis = 0; axis < view.dims.rank(); ++axis) Join(order_[skipped + axis], true, view, axis, role);
    Place(view, role);
  }

  // The longest axis along which the keys and values stay the same.
  int64_t QueryAxis() const {
    int64_t best = kNone;
    for (const int64_t number : order_) {
      const Axis& axis = axes_[number];
      if (number != width_ && axis.steps[kKey] == 0 && axis.steps[kValue] == 0 && axis.size > axes_[best].size)
        best = number;
    }
    return best;
  }

  void Finish() {
    if (axes_[keys_].steps[kQuery] != 0) {
      for (Axis& axis : axes_) std::swap(axis.steps[kQuery], axis.steps[kKey]);
      std::swap(places_[kQuery], places_[kKey]);
    }
    if (axes_[keys_].steps[kQuery] != 0) Fail("the softmax runs across the batch");
    spec_.output_ = {};
    for (const int64_t number : order_) spec_.output_.push_back(axes_[number].size);
    const StridedView output = StridedView::Of(0, spec_.output_);
    for (int axis = 0; axis < order_.rank(); ++axis) Join(order_[axis], false, output, axis, kOutput);

    const int64_t queries = QueryAxis();
    Shape batch;
    for (int axis = order_.rank() - 1; axis >= 0; --axis) {
      const int64_t number = order_[axis];
      if (number != queries && number != width_ && axes_[number].size > 1) batch.push_back(number);
    }
    if (batch.rank() > AttentionLayout::kMostBatchAxes) Fail("there are too many axes");
    while (batch.rank() < AttentionLayout::kMostBatchAxes) batch.push_back(kNone);
    const auto operand = [&](int role, int64_t rows, int64_t columns) {
      AttentionLayout::Operand made = places_[role];
      for (int i = 0; i < batch.rank(); ++i) made.batch_steps[i] = axes_[batch[i]].steps[role];
      made.row_step = axes_[rows].steps[role];
      made.column_step = axes_[columns].steps[role];
      return made;
    };
    layout_.matrices = 1;
    for (int i = 0; i < batch.rank(); ++i) layout_.matrices *= layout_.batch[i] = axes_[batch[i]].size;
    layout_.queries = axes_[queries].size;
    layout_.depth = axes_[depth_].size;
    layout_.width = axes_[width_].size;
    layout_.query = operand(kQuery, queries, depth_);
    layout_.key = operand(kKey, keys_, depth_);
    layout_.value = operand(kValue, keys_, width_);
    layout_.output = operand(kOutput, queries, width_);
    for (int i = 0; i < layout_.mask_count; ++i) layout_.masks[i].values = operand(kFirstMask + i, queries, keys_);
  }

  AttentionSpec& spec_;
  AttentionLayout& layout_;
  const KernelContext& context_;
  std::array<Axis, 16> axes_;
  int64_t axis_count_ = 1;
  std::array<AttentionLayout::Operand, kRoles> places_{};
  Shape order_;  // The axes of the latest scores or result.
  int64_t keys_ = kNone;
  int64_t depth_ = kNone;
  int64_t width_ = kNone;
};

AttentionSpec::AttentionSpec(const NodeView& node) : body_(node.body), views_(body_->nodes.size()) {
  const auto is_scores = [this](Edge edge) {
    return edge.node != kOuterInput && !body_->nodes[edge.node].is_const() && views_[edge.node].empty();
  };
  for (size_t i = 0; i < body_->nodes.size(); ++i) {
    const Node& part = body_->nodes[i];
    const bool multiplies = part.op->Has(kBatchedProduct);
    if (!part.is_const() && !multiplies && std::ranges::none_of(part.inputs, is_scores))
      views_[i].resize(part.types.size());
  }
}

const char* AttentionSpec::Resolve(const KernelContext& context) {
  try {
    Tracer(*this, context).Run();
    return nullptr;
  } catch (const Error&) {
    return "the inputs are empty, unusual or invalid";
  }
}

}  // namespace tfmini
