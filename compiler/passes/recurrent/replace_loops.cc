#include <algorithm>

#include "compiler/passes/passes.h"
#include "compiler/passes/recurrent/edges.h"
#include "compiler/passes/recurrent/loop.h"
#include "compiler/passes/recurrent/neighbours.h"
#include "core/work.h"
#include "ir/infer.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"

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
  LoopReplacer(Graph& graph, const Frames& frames, const LoopNodes& nodes, RecurrentLoop loop)
      : graph_(graph),
        frames_(frames),
        frame_(nodes.frame),
        members_(nodes.members),
        loop_(std::move(loop)),
        input_(InputOf(graph, loop_)) {}

  void Run() {
    const std::vector<Edge> context = Context();
    NodeAdder add(graph_, loop_.layers.back().name, context);
    std::optional<Edge> limit = loop_.limit;
    if (limit && is_backward() && !input_.lengths) limit = add.Reversed(*limit, 0);
    for (RecurrentLoop::Layer& layer : loop_.layers) AddLayer(layer, limit, context);
    Node& last = graph_[layers_.back()];
    for (const NodeId id : members_) {
      if (!IsStructural(graph_[id]) && graph_[id].name != last.name) last.absorbed.push_back(graph_[id].name);
    }
    for (const auto& [id, result] : loop_.results) Replace(graph_[id], result, add);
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
      return loop_.containers.contains(id) ||
             (frames_.Knows(id) && (frames_.Of(id) == frame_ || frames_.OfOutputs(id) == frame_));
    });
  }

  void AddLayer(RecurrentLoop::Layer& layer, std::optional<Edge> limit, const std::vector<Edge>& context) {
    RecurrentSpec& spec = layer.spec;
    spec.batch_major = input_.swapped;
    spec.directions[0].backward = is_backward();
    spec.directions[0].checks_lengths = input_.lengths.has_value();
    Node node = {.name = layer.name,
                 .op = OpOf(op::kRecurrent),
                 .inputs = {layer.source < 0 ? input_.source : Edge{layers_[layer.source], 0}},
                 .after = context,
                 .types = std::vector(1 + spec.state_count(), DType::kFloat32),
                 .params = std::make_shared<const RecurrentSpec>(spec)};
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
    std::vector<Edge> after = node.op == op::kExit ? std::vector<Edge>() : node.after;
    for (const NodeId layer : layers_) after.push_back({layer, Edge::kNodeItself});
    // What leads from the Exit to here may wait for more.
    for (const Edge input : node.op == op::kExit ? std::vector<Edge>() : node.inputs) {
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
        node = {.name = node.name, .op = OpOf(op::kNoOp), .after = after};
    }
  }

  Graph& graph_;
  const Frames& frames_;
  FrameId frame_;
  const std::vector<NodeId>& members_;
  RecurrentLoop loop_;
  Rearranged input_;
  std::vector<NodeId> layers_;
};

// In the order of their first Exits.
std::vector<LoopNodes> LoopsOf(Rewriter& rewriter, const Frames& frames) {
  const Graph& graph = rewriter.graph();
  std::vector<std::vector<NodeId>> members(frames.count());
  for (NodeId id = 0; id < graph.size(); ++id) members[frames.Of(id)].push_back(id);
  std::vector<LoopNodes> loops;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const FrameId frame = frames.Of(id);
    if (graph[id].op != op::kExit || frames[frame].exits[0] != id) continue;
    std::vector<NodeId> values = frames[frame].exits;
    LoopNodes loop = {frame, std::move(members[frame]), {values.begin(), values.end()}};
    for (size_t i = 0; i < values.size(); ++i) {
      for (const NodeId reader : rewriter.ReadersOf(values[i])) {
        if (loop.followers.insert(reader).second && graph[reader].op == op::kIdentity) values.push_back(reader);
      }
    }
    loops.push_back(std::move(loop));
  }
  return loops;
}

// A control input may name an output, which the nodes that have become a NoOp no longer have.
void NameWholeNoOps(const Graph& graph, std::vector<Edge>& controls) {
  for (Edge& edge : controls) {
    if (graph[edge.node].op == op::kNoOp) edge.port = Edge::kNodeItself;
  }
}

// Replaces the loops that the present facts allow. Returns whether there was one.
bool Sweep(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  const Frames frames(graph);
  std::vector<bool> changed(graph.size());
  for (const LoopNodes& nodes : LoopsOf(rewriter, frames)) {
    CheckStop();
    // Its list of readers is out of date then.
    if (std::ranges::any_of(nodes.followers, [&changed](NodeId id) { return changed[id]; })) continue;
    std::optional<RecurrentLoop> loop = ReadLoop(graph, frames, nodes);
    if (!loop) continue;
    for (const auto& [id, result] : loop->results) changed[id] = true;
    LoopReplacer(rewriter.EditGraph(), frames, nodes, std::move(*loop)).Run();
  }
  if (graph.size() == rewriter.size()) return false;
  for (NodeId id = 0; id < graph.size(); ++id) NameWholeNoOps(graph, rewriter.Edit(id).after);
  NameWholeNoOps(graph, rewriter.EditGraph().targets);
  return rewriter.Commit();
}

}  // namespace
}  // namespace recurrent

bool ReplaceRecurrentLoops(Rewriter& rewriter) {
  if (!recurrent::Sweep(rewriter)) return false;
  do {
    InferFacts(rewriter.EditGraph());
  } while (recurrent::Sweep(rewriter));
  recurrent::CancelRearrangements(rewriter.EditGraph());
  rewriter.Commit();
  recurrent::PairDirections(rewriter.EditGraph());
  rewriter.Commit();
  InferFacts(rewriter.EditGraph());
  return true;
}

}  // namespace tfmini
