#include "compiler/passes/recurrent/loop.h"

#include <algorithm>

#include "compiler/passes/recurrent/containers.h"
#include "compiler/passes/recurrent/edges.h"
#include "registry/ops/ids.h"

namespace tfmini::recurrent {
namespace {

using Kept = RecurrentSpec::Kept;
using Limit = RecurrentSpec::Limit;
using Result = LoopResult::Kind;

// `value` for the sequences that take a step, and `idle` for the others. Without a condition, all take it.
struct Selection {
  Edge value;
  Edge idle;
  const Node* select = nullptr;
};

class LoopReader {
 public:
  LoopReader(const Graph& graph, const Frames& frames, const LoopNodes& nodes)
      : graph_(graph), frames_(frames), frame_(nodes.frame), nodes_(nodes), variables_(frames[frame_].variables) {}

  std::optional<RecurrentLoop> Run() {
    if (!FindCells()) return {};
    containers_.emplace(graph_, Counters());
    if (!OrderLayers() || !ReadStateLimits()) return {};
    steps_.emplace(containers_->StepsOf(loop_.sequence));
    if (!ReadCollectors() || !containers_->SourcesFit(*steps_) || !ReadBody() || !ReadResults()) return {};
    loop_.containers = containers_->nodes();
    return std::move(loop_);
  }

 private:
  Edge From(Edge edge) const { return Source(graph_, edge); }
  Edge FirstOf(const LoopVariable& variable) const { return graph_[variable.first.node].inputs[0]; }
  Edge NextOf(const LoopVariable& variable) const { return From(graph_[variable.next.node].inputs[0]); }
  const LoopVariable* VariableAt(Edge edge) const {
    const auto found = std::ranges::find(variables_, edge.node, &LoopVariable::merge);
    return found != variables_.end() && edge.port == 0 ? &*found : nullptr;
  }
  bool IsOutside(Edge edge) const {
    const int depth = frames_[frame_].depth;
    return !frames_.Knows(edge.node) || frames_.Ancestor(frames_.OfOutputs(edge.node), depth) != frame_;
  }

  Selection SelectionAt(Edge edge) const {
    const Node& node = graph_[edge.node];
    if (node.op != op::kSelect && node.op != op::kSelectV2) return {edge};
    const int taken = Producer(graph_, node.inputs[0], op::kGreaterEqual) != nullptr ? 2 : 1;
    return {From(node.inputs[taken]), From(node.inputs[3 - taken]), &node};
  }

  bool FindCells() {
    constexpr size_t kMostVariables = 256;
    if (variables_.size() > kMostVariables) return false;
    std::vector<StateUpdate> updates;
    for (const LoopVariable& variable : variables_) {
      const Edge state = {variable.merge, 0};
      if (graph_.TypeOf(state) == DType::kFloat32) updates.push_back({state, SelectionAt(NextOf(variable)).value});
    }
    for (const StateUpdate update : updates) {
      if (std::optional<FoundCell> cell = FindCell(graph_, update, updates)) cells_.push_back(std::move(*cell));
    }
    return !cells_.empty();
  }

  std::set<Edge> Counters() const {
    std::set<Edge> counters;
    for (const LoopVariable& variable : variables_) {
      const Edge counter = {variable.merge, 0};
      const Node* sum = Producer(graph_, NextOf(variable), op::kAddV2);
      if (sum == nullptr || graph_.TypeOf(counter) != DType::kInt32 || RealAt(graph_, FirstOf(variable)) != 0) continue;
      const auto adds_one = [&](int i) {
        return From(sum->inputs[i]) == counter && RealAt(graph_, sum->inputs[1 - i]) == 1;
      };
      if (adds_one(0) || adds_one(1)) counters.insert(counter);
    }
    return counters;
  }

  int LayerGiving(Edge value) const {
    const auto found = std::ranges::find(cells_, value, [](const FoundCell& cell) { return cell.h.value; });
    return found != cells_.end() ? static_cast<int>(found - cells_.begin()) : -1;
  }

  bool OrderLayers() {
    std::ranges::sort(cells_, {}, [](const FoundCell& cell) { return cell.h.value; });
    std::optional<Edge> sequence;
    for (const FoundCell& cell : cells_) {
      RecurrentLoop::Layer layer = {{}, LayerGiving(cell.input), {}, graph_[cell.h.value.node].name};
      layer.spec.cell = cell.cell;
      layer.spec.directions = {{cell.weights}};
      layer.spec.kept = Kept::kUnread;
      layer.spec.broadcasts_h = cell.broadcasts_h;
      layer.spec.broadcasts_c = cell.broadcasts_c;
      if (layer.source >= 0) {
        loop_.layers[layer.source].spec.kept = Kept::kAllSteps;
      } else {
        const std::optional<Edge> own = containers_->SequenceAt(cell.input);
        if (!own || !IsOutside(*own) || sequence.value_or(*own) != *own) return false;
        sequence = own;
      }
      loop_.layers.push_back(std::move(layer));
    }
    loop_.sequence = sequence.value_or(Edge());
    return sequence.has_value();
  }

  // The lengths or the mask by which a Select picks rows of this width.
  std::optional<std::pair<Limit, Edge>> LimitOf(const Node& select, int64_t units) {
    Edge condition = select.inputs[0];
    const Node& test = graph_[From(condition).node];
    if (test.op == op::kGreaterEqual || test.op == op::kLess) {
      if (select.op != op::kSelect || !containers_->IsCounter(test.inputs[0])) return {};
      return std::pair(Limit::kLengths, From(test.inputs[1]));
    }
    bool is_tiled = false;
    if (test.op == op::kTile) {
      const Node* pack = Producer(graph_, test.inputs[1], op::kPack);
      is_tiled = HoldsInts(graph_, test.inputs[1], {1, units}) ||
                 (pack != nullptr && pack->inputs.size() == 2 && RealAt(graph_, pack->inputs[0]) == 1);
      if (!is_tiled && !HoldsInts(graph_, test.inputs[1], {1, 1})) return {};
      condition = test.inputs[0];
    }
    const std::optional<Edge> mask = containers_->SequenceAt(condition);
    if (!mask || !(is_tiled || (select.op == op::kSelectV2 && containers_->HasOneColumn(*mask)))) return {};
    return std::pair(Limit::kMask, *mask);
  }

  // The first Select settles which sequences take a step, and every other must agree.
  bool FollowsLimit(const Selection& selection, int64_t units) {
    if (selection.select == nullptr) return std::exchange(limit_, Limit::kNone).value_or(Limit::kNone) == Limit::kNone;
    const auto own = LimitOf(*selection.select, units);
    if (!own || !IsOutside(own->second)) return false;
    if (!limit_) std::tie(limit_, loop_.limit) = *own;
    return limit_ == own->first && loop_.limit == own->second;
  }

  bool ReadStateLimits() {
    for (size_t i = 0; i < cells_.size(); ++i) {
      RecurrentSpec& spec = loop_.layers[i].spec;
      for (const std::optional<StateUpdate>& update : {std::optional(cells_[i].h), cells_[i].c}) {
        if (!update) continue;
        const LoopVariable& variable = *VariableAt(update->state);
        const Selection selection = SelectionAt(NextOf(variable));
        if (!FollowsLimit(selection, spec.cell.units)) return false;
        if (selection.select != nullptr && selection.idle != update->state) return false;
        if (selection.select != nullptr && selection.select->op == op::kSelect)
          spec.broadcasts_h = spec.broadcasts_c = false;
        const Result kind = loop_.layers[i].first_states.empty() ? Result::kH : Result::kC;
        if (!exits_.try_emplace(variable.merge, LoopResult{kind, i}).second) return false;
        loop_.layers[i].first_states.push_back(FirstOf(variable));
      }
      spec.limit = limit_.value_or(Limit::kNone);
    }
    return true;
  }

  std::optional<IdleOutput> IdleOutputOf(Edge output, const Selection& selection, const FoundCell& cell) const {
    if (selection.select == nullptr || HoldsZeros(graph_, selection.idle)) return IdleOutput::kZeros;
    if (limit_ != Limit::kMask) return {};
    if (selection.idle == cell.h.state) return IdleOutput::kState;
    const LoopVariable* previous = VariableAt(selection.idle);
    if (previous == nullptr || NextOf(*previous) != output || !HoldsZeros(graph_, FirstOf(*previous))) return {};
    return IdleOutput::kPrevious;
  }

  bool ReadCollectors() {
    collectors_.resize(cells_.size());
    for (const LoopVariable& variable : variables_) {
      const std::optional<Collector> collector = containers_->CollectorAt(variable, *steps_);
      if (!collector) continue;
      const Selection selection = SelectionAt(collector->value);
      const int layer = LayerGiving(selection.value);
      if (layer < 0 || collectors_[layer]) return false;
      RecurrentSpec& spec = loop_.layers[layer].spec;
      const std::optional<IdleOutput> idle = IdleOutputOf(collector->value, selection, cells_[layer]);
      if (!FollowsLimit(selection, spec.cell.units) || !idle) return false;
      if (!collector->keeps_all && (spec.kept == Kept::kAllSteps || limit_ == Limit::kLengths)) return false;
      spec.idle = *idle;
      collectors_[layer] = collector;
      exits_[variable.merge] = {Result::kOutputs, static_cast<size_t>(layer)};
    }
    return true;
  }

  // The loop must go on while counters are below bounds, and so through exactly the steps that matter.
  bool ReadCondition(Edge condition) {
    constexpr size_t kMostTests = 16;
    std::optional<Edge> lengths;
    if (limit_ == Limit::kLengths) lengths = SourceOfIntegers(graph_, loop_.limit.value_or(Edge()));
    bool ends = false;
    std::vector<Edge> tests = {condition};
    for (size_t i = 0; i < tests.size(); ++i) {
      const Node& test = graph_[From(tests[i]).node];
      if (tests.size() > kMostTests) return false;
      if (test.op == op::kLogicalAnd || test.op == op::kToBool) {
        tests.insert(tests.end(), test.inputs.begin(), test.inputs.end());
        continue;
      }
      if (test.op != op::kLess || !containers_->IsCounter(test.inputs[0]) ||
          !steps_->IsWithin(test.inputs[1], lengths)) {
        return false;
      }
      ends |= steps_->Contains(test.inputs[1]);
      may_end_early_ |= !steps_->IsWithin(test.inputs[1]);
    }
    return ends;
  }

  // What has not been recognised may go if it has no effect, since no result depends on it.
  bool ReadBody() {
    int conditions = 0;
    for (const NodeId id : nodes_.members) {
      const Node& node = graph_[id];
      if (node.op == op::kLoopCond && (++conditions > 1 || !ReadCondition(node.inputs[0]))) return false;
      const bool branches = IsSwitch(node) && Producer(graph_, node.inputs[1], op::kLoopCond) == nullptr;
      const bool joins = node.op == op::kMerge && VariableAt({id, 0}) == nullptr;
      if (branches || joins || node.op == op::kEnter || node.op == op::kCheckNumerics) return false;
      if (node.stateful && !containers_->nodes().contains(id)) return false;
    }
    return conditions == 1;
  }

  // The variable whose last value an edge holds; -1 for an Exit of anything else.
  std::optional<NodeId> ExitingAt(Edge edge) const {
    while (graph_[edge.node].op == op::kIdentity) edge = graph_[edge.node].inputs[0];
    const Node& exit = graph_[edge.node];
    if (exit.op != op::kExit || frames_.Of(edge.node) != frame_) return {};
    const Edge branch = exit.inputs[0];
    const bool is_last = IsSwitch(graph_[branch.node]) && branch.port == 0;
    return is_last && VariableAt(From(branch)) != nullptr ? From(branch).node : -1;
  }

  // What stands for a variable's last value, if anything does.
  std::optional<LoopResult> ValueOf(NodeId variable) const {
    if (variable >= 0 && containers_->IsCounter({variable, 0}) && !may_end_early_) return LoopResult{Result::kSteps};
    const auto found = exits_.find(variable);
    if (found == exits_.end() || found->second.kind == Result::kOutputs) return {};
    return found->second;
  }

  bool ReadCollected(NodeId id, NodeId variable) {
    const auto found = exits_.find(variable);
    if (found == exits_.end()) return false;
    const Node& node = graph_[id];
    const size_t layer = found->second.layer;
    Collector& collector = *collectors_[layer];
    if (containers_->IsArrayOp(node, op::kTensorArraySizeV3, collector)) {
      loop_.results[id] = {Result::kSteps};
      return true;
    }
    const bool reads_one =
        containers_->IsArrayOp(node, op::kTensorArrayReadV3, collector) && node.types[0] == DType::kFloat32;
    if (!reads_one && !containers_->Stacks(node, collector, *steps_)) return false;
    loop_.results[id] = {reads_one ? Result::kOneOutput : Result::kOutputs, layer};
    RecurrentSpec& spec = loop_.layers[layer].spec;
    if (!AreCompatible(collector.declared, Shape{-1, spec.cell.units})) return false;
    spec.kept = collector.keeps_all ? Kept::kAllSteps : Kept::kLastStep;
    spec.needs_a_step = !IsFullyKnown(collector.declared) && !collector.declares_later;
    spec.declared_batch = collector.declared ? (*collector.declared)[0] : -1;
    return true;
  }

  bool ReadResults() {
    for (const NodeId id : nodes_.followers) {
      const Node& node = graph_[id];
      if (node.op == op::kExit || node.op == op::kIdentity) {
        const std::optional<NodeId> variable = ExitingAt({id, 0});
        const std::optional<LoopResult> value = variable ? ValueOf(*variable) : std::nullopt;
        if (variable && (node.op == op::kExit || !value)) loop_.results[id] = value.value_or(LoopResult());
        if (variable) continue;
      }
      for (const Edge input : node.inputs) {
        const std::optional<NodeId> variable = ExitingAt(input);
        if (variable && !ValueOf(*variable) && !ReadCollected(id, *variable)) return false;
      }
    }
    const auto is_inside = [this](Edge edge) { return !IsOutside(edge); };
    return std::ranges::none_of(graph_.targets, is_inside) && std::ranges::all_of(graph_.fetches, [this](Edge fetch) {
             const std::optional<NodeId> variable =
                 nodes_.followers.contains(fetch.node) ? ExitingAt(fetch) : std::nullopt;
             return !variable || ValueOf(*variable);
           });
  }

  const Graph& graph_;
  const Frames& frames_;
  FrameId frame_;
  const LoopNodes& nodes_;
  const std::vector<LoopVariable>& variables_;
  std::vector<FoundCell> cells_;                      // By layer.
  std::vector<std::optional<Collector>> collectors_;  //
  std::optional<Containers> containers_;
  std::optional<StepCount> steps_;
  std::optional<Limit> limit_;
  bool may_end_early_ = false;
  std::map<NodeId, LoopResult> exits_;  // By the variable's Merge.
  RecurrentLoop loop_;
};

}  // namespace

std::optional<RecurrentLoop> ReadLoop(const Graph& graph, const Frames& frames, const LoopNodes& nodes) {
  return LoopReader(graph, frames, nodes).Run();
}

}  // namespace tfmini::recurrent
