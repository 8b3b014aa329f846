// TensorFlow writes a dilated convolution as an ordinary one on the interleaved parts of its input.
#include <algorithm>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "core/shapes.h"
#include "core/tensors.h"
#include "registry/ops/array_spec.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"

namespace tfmini {
namespace {

// An element of an integer tensor: a number, plus an element of another tensor if `source` names one.
struct Term {
  int64_t number = 0;
  Edge source;
  int64_t index = 0;
};
using Terms = std::vector<Term>;

Terms TermsAt(const Graph& graph, Edge edge, int depth);

// These give nothing where they cannot follow.
Terms SumOf(const Terms& a, const Terms& b) {
  Terms sum;
  for (size_t i = 0; a.size() == b.size() && i < a.size(); ++i) {
    if (a[i].source.node >= 0 && b[i].source.node >= 0) return {};
    sum.push_back(a[i].source.node >= 0 ? a[i] : b[i]);
    sum.back().number = a[i].number + b[i].number;
  }
  return sum;
}

Terms SliceOf(const Graph& graph, const Node& slice, const Terms& whole) try {
  const Tensor* bounds[3];
  for (int i = 0; i < 3; ++i) bounds[i] = graph.ConstantAt(slice.inputs[i + 1]);
  const Shape shape = ShapeAt(graph, slice.inputs[0]).value_or(Shape());
  if (whole.empty() || std::ranges::count(bounds, nullptr) > 0 || bounds[0]->size() != 1) return {};
  const SliceSpec spec = ResolveStridedSlice(shape, *bounds[0], *bounds[1], *bounds[2], SliceMasks(slice.attrs));
  const int64_t row = std::ssize(whole) / (shape.rank() > 0 ? shape[0] : 1);
  if (shape.rank() == 0 || spec.step[0] != 1 || spec.extent[0] * row != spec.shape.num_elements()) return {};
  return {whole.begin() + spec.begin[0] * row, whole.begin() + (spec.begin[0] + spec.extent[0]) * row};
} catch (const Error&) {
  return {};
}

Terms TermsOfNode(const Graph& graph, const Node& node, int depth) {
  const auto input = [&](size_t i) { return TermsAt(graph, node.inputs[i], depth + 1); };
  if (node.op == op::kAddV2) return SumOf(input(0), input(1));
  if (node.op == op::kStridedSlice) return SliceOf(graph, node, input(0));
  const bool stacks = node.op == op::kPack && node.attrs.Int("axis") == 0;
  const bool joins = node.op == op::kConcatV2 && IntsAt(graph, node.inputs.back()) == Shape{0};
  Terms all;
  for (size_t i = 0; (stacks || joins) && i + (joins ? 1 : 0) < node.inputs.size(); ++i) {
    std::ranges::copy(input(i), std::back_inserter(all));
  }
  return all;
}

// The elements of a small tensor of known shape, in their order.
Terms TermsAt(const Graph& graph, Edge edge, int depth) {
  constexpr int64_t kMostElements = 6;
  constexpr int kDeepest = 7;
  constexpr int64_t kLargest = int64_t{1} << 24;
  const int64_t count = Product(graph.FactOf(edge).shape).number().value_or(0);
  if (count > kMostElements) return {};
  const Dims& values = graph.FactOf(edge).values;
  Terms terms = depth < kDeepest ? TermsOfNode(graph, graph[edge.node], depth) : Terms();
  if (std::ssize(terms) == count) return terms;
  terms.clear();
  for (int64_t i = 0; i < count; ++i) {
    const int64_t number = values.empty() ? -1 : values[i].number().value_or(-1);
    terms.push_back(number >= 0 && number < kLargest ? Term{number} : Term{0, edge, i});
  }
  return terms;
}

// What is left of the paddings after the crops, before and after each axis. Where the input's size is open, both hold
// the same amount that rounds it up to whole blocks.
std::vector<int64_t> NetPadding(const Graph& graph, const Node& to_batch, const Node& to_space, const Shape& block) {
  const Terms paddings = TermsAt(graph, to_batch.inputs[2], 0);
  const Terms crops = TermsAt(graph, to_space.inputs[2], 0);
  const Shape input = ShapeAt(graph, to_batch.inputs[0]).value_or(Shape());
  const Dims matrix = {block.rank(), 2};
  if (!HasDims(graph, to_batch.inputs[2], matrix) || !HasDims(graph, to_space.inputs[2], matrix)) return {};
  std::vector<int64_t> net;
  for (size_t i = 0; i < paddings.size(); ++i) {
    if (paddings[i].source != crops[i].source || paddings[i].index != crops[i].index) return {};
    net.push_back(paddings[i].number - crops[i].number);
    if (net.back() < 0) return {};
    if (i % 2 == 0 || paddings[i].source.node >= 0) continue;
    const int64_t size = input[static_cast<int>(i / 2) + 1];
    if (size < 0 || (size + paddings[i - 1].number + paddings[i].number) % block[static_cast<int>(i / 2)] != 0)
      return {};
  }
  return net;
}

bool IsDenseConvolution(const Node& node) {
  const auto are_ones = [&](const char* name) {
    const std::vector<int64_t>& values = node.attrs.Ints(name);
    return values == std::vector<int64_t>(node.op->spatial_rank + 2, 1);
  };
  return node.op.IsAnyOf({op::kConv2D, op::kConv3D, op::kDepthwiseConv2dNative}) && GivesFloat32(node) &&
         node.attrs.String("padding") == "VALID" && are_ones("strides") && are_ones("dilations") &&
         (!node.attrs.Has("explicit_paddings") || node.attrs.Ints("explicit_paddings").empty());
}

void Fuse(Rewriter& rewriter, NodeId id) {
  const Graph& graph = rewriter.graph();
  const auto source_of = [&](NodeId reader) { return graph[reader].inputs[0].node; };
  const NodeId last = source_of(id);
  const bool is_1d = graph[last].op == op::kSqueeze;
  const NodeId middle = is_1d ? source_of(last) : last;
  if (!IsDenseConvolution(graph[middle]) || rewriter.SoleReader(middle) < 0 || rewriter.SoleReader(last) < 0) return;
  const NodeId first = source_of(middle);
  if (is_1d && (graph[first].op != op::kExpandDims || UnitAxisOf(graph, graph[first]) != 1 ||
                UnitAxisOf(graph, graph[last]) != 1)) {
    return;
  }
  const NodeId start = is_1d ? source_of(first) : first;
  const Node& to_batch = graph[start];
  if (to_batch.op != op::kSpaceToBatchND) return;
  const Shape block = IntsAt(graph, to_batch.inputs[1]).value_or(Shape());
  if (block.rank() + (is_1d ? 1 : 0) != graph[middle].op->spatial_rank || IntsAt(graph, graph[id].inputs[1]) != block ||
      graph.FactOf(to_batch.inputs[0]).rank() != block.rank() + 2 ||
      std::ranges::any_of(block, [](int64_t size) { return size < 1 || size > INT16_MAX; })) {
    return;
  }
  std::vector<int64_t> padding = NetPadding(graph, to_batch, graph[id], block);
  if (padding.empty()) return;
  padding.insert(padding.begin(), is_1d ? 4 : 2, 0);
  padding.insert(padding.end(), 2, 0);
  std::vector<int64_t> dilations(is_1d ? 2 : 1, 1);
  dilations.insert(dilations.end(), block.begin(), block.end());
  dilations.push_back(1);

  Node convolution = graph[middle];
  convolution.attrs.Set("padding", Attr::String("EXPLICIT"));
  convolution.attrs.Set("explicit_paddings", Attr::Ints(std::move(padding)));
  convolution.attrs.Set("dilations", Attr::Ints(std::move(dilations)));
  convolution.inputs[0] = to_batch.inputs[0];
  if (!is_1d) return rewriter.Replace(id, std::move(convolution), {start, middle});
  Node expand = graph[first];
  expand.inputs[0] = to_batch.inputs[0];
  convolution.inputs[0] = rewriter.Add(std::move(expand));
  Node squeeze = graph[last];
  squeeze.inputs[0] = rewriter.Add(std::move(convolution));
  rewriter.Replace(id, std::move(squeeze), {start, first, middle, last});
}

}  // namespace

void FuseDilations(Rewriter& rewriter) {
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    if (rewriter[id].op == op::kBatchToSpaceND) Fuse(rewriter, id);
  }
}

}  // namespace tfmini
