#include "compiler/passes/passes.h"
#include "compiler/passes/recurrent/edges.h"
#include "compiler/passes/recurrent/loop.h"
#include "compiler/passes/recurrent/neighbours.h"

namespace tfmini {
namespace recurrent {
namespace {

using Limit = RecurrentSpec::Limit;
using Result = LoopResult::Kind;

// The layers read the sequence from before it is transposed or reversed, and the same is then done to their outputs.
// That tends to cancel what the graph does to them next.
Rearranged InputOf(const Graph& graph, const RecurrentLoop& loop) {
  std::optional<Edge> lengths;
  if (loop.limit && loop.layers[0].spec.limit == Limit::kLengths) lengths = SourceOfIntegers(graph, *loop.limit);
  Rearranged best = {loop.sequence};
  for (std::optional<Rearranged> input = best; input; input = input->Deeper(graph)) {
    const bool reverses_time = input->reversed_axis == (input->swapped ? 1 : 0) && input->lengths == lengths;
    if (input->reversed_axis < 0 || reverses_time) best = *input;
  }
  return best;
}

class LoopReplacer {
 public:
  LoopReplacer(Graph& graph, const Frames& frames, FrameId frame, RecurrentLoop loop)
      : graph_(graph), frames_(frames), frame_(frame), loop_(std::move(loop)), input_(InputOf(graph, loop_)) {}

  void Run() {
    const NodeId count = graph_.size();
    const std::vector<Edge> context = Context();
    NodeAdder add(graph_, loop_.layers.back().name, context);
    std::optional<Edge> limit = loop_.limit;
    if (limit && is_backward() && !input_.lengths) limit = add.Reversed(*limit, 0);
    for (RecurrentLoop::Layer& layer : loop_.layers) AddLayer(layer, limit, context);
    for (NodeId id = 0; id < count; ++id) {
      const Node& node = graph_[id];
      Node& last = graph_[layers_.back()];
      if (frames_.Of(id) == frame_ && !IsStructural(node) && node.name != last.name) last.absorbed.push_back(node.name);
    }
    for (const auto& [id, result] : loop_.results) Replace(graph_[id], result, add);
    for (NodeId id = 0; id < count; ++id) NameWholeNoOps(graph_[id].after);
    NameWholeNoOps(graph_.targets);
    graph_.Prune();
  }

 private:
  bool is_backward() const { return input_.reversed_axis >= 0; }

  std::vector<Edge> Context() const {
    std::vector<Edge> kept = {input_.source};
    if (loop_.limit) kept.push_back(*loop_.limit);
    for (const RecurrentLoop::Layer& layer : loop_.layers) {
      kept.insert(kept.end(), layer.first_states.begin(), layer.first_states.end());
    }
    std::vector<Edge> exits;
    for (const NodeId exit : frames_[frame_].exits) exits.push_back({exit, 0});
    return ContextOf(graph_, exits, kept, [this](NodeId id) {
      return loop_.containers.contains(id) || frames_.Of(id) == frame_ || frames_.OfOutputs(id) == frame_;
    });
  }

  void AddLayer(RecurrentLoop::Layer& layer, std::optional<Edge> limit, const std::vector<Edge>& context) {
    RecurrentSpec& spec = layer.spec;
    spec.batch_major = input_.swapped;
    spec.directions[0].backward = is_backward();
    spec.directions[0].checks_lengths = input_.lengths.has_value();
    Node node = {.name = layer.name,
                 .op = kRecurrentOp,
                 .inputs = {layer.source < 0 ? input_.source : Edge{layers_[layer.source], 0}},
                 .after = context,
                 .attrs = spec.ToAttrs(),
                 .types = std::vector(1 + spec.state_count(), DType::kFloat32)};
    node.inputs.insert(node.inputs.end(), layer.first_states.begin(), layer.first_states.end());
    if (limit) node.inputs.push_back(*limit);
    layers_.push_back(graph_.Add(std::move(node)));
  }

  Edge OutputsOf(size_t layer, NodeAdder& add) const {
    Edge y = {layers_[layer], 0};
    if (is_backward() && loop_.layers[layer].spec.kept == RecurrentSpec::Kept::kAllSteps) {
      y = add.Reversed(y, input_.reversed_axis, input_.lengths);
    }
    return input_.swapped ? add.Swapped(y) : y;
  }

  void Replace(Node& node, LoopResult result, NodeAdder& add) const {
    std::vector<Edge> after = node.op == "Exit" ? std::vector<Edge>() : node.after;
    for (const NodeId layer : layers_) after.push_back({layer, Edge::kNodeItself});
    // What leads from the Exit to here may wait for more.
    for (const Edge input : node.op == "Exit" ? std::vector<Edge>() : node.inputs) {
      if (loop_.results.contains(input.node)) after.push_back(input);
    }
    switch (result.kind) {
      case Result::kH:
      case Result::kC:
        return BecomeIdentity(node, {layers_[result.layer], result.kind == Result::kH ? 1 : 2}, after);
      case Result::kOutputs:
        return BecomeIdentity(node, OutputsOf(result.layer, add), after);
      case Result::kOneOutput:
        return BecomeIdentity(node, add.Gather(OutputsOf(result.layer, add), node.inputs[1]), after);
      case Result::kSteps:
        return BecomeIdentity(node, add.Dims(input_.source, Tensor::Scalar(input_.swapped ? 1 : 0)), after);
      case Result::kNothing:
        node = {.name = node.name, .op = "NoOp", .after = after};
    }
  }

  // A control input may name an output, which those that have become a NoOp no longer have.
  void NameWholeNoOps(std::vector<Edge>& controls) const {
    for (Edge& edge : controls) {
      if (graph_[edge.node].op == "NoOp") edge.port = Edge::kNodeItself;
    }
  }

  Graph& graph_;
  const Frames& frames_;
  FrameId frame_;
  RecurrentLoop loop_;
  Rearranged input_;
  std::vector<NodeId> layers_;
};

// The earliest, so that no new node comes to wait for a loop that is replaced later.
bool ReplaceOneLoop(Graph& graph) {
  const Frames frames(graph);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const FrameId frame = frames.Of(id);
    if (graph[id].op != "Exit" || frames[frame].exits[0] != id) continue;
    std::optional<RecurrentLoop> loop = ReadLoop(graph, frames, frame);
    if (!loop) continue;
    LoopReplacer(graph, frames, frame, std::move(*loop)).Run();
    return true;
  }
  return false;
}

}  // namespace
}  // namespace recurrent

void ReplaceRecurrentLoops(Graph& graph) {
  bool changed = false;
  while (recurrent::ReplaceOneLoop(graph)) changed = true;
  if (!changed) return;
  recurrent::CancelRearrangements(graph);
  recurrent::PairDirections(graph);
}

}  // namespace tfmini
