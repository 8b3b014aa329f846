#include "runtime/inspect/likely.h"

#include <algorithm>
#include <map>

#include "core/function_ref.h"
#include "core/shapes.h"
#include "registry/ops/file_roles.h"
#include "registry/ops/op_records.h"
#include "runtime/model/model_impl.h"

namespace tfmini {
namespace {

bool IsPlaceholder(const NodeDef& node) { return OpNamed(node.op)->Has(kPlaceholder); }
bool IsSupplier(const NodeDef& node) { return HasRole(node.op, FileRole::kSupplier); }
bool IsVariable(const NodeDef& node) { return HasRole(node.op, FileRole::kVariable); }
bool IsGradient(const NodeDef& node) { return ("/" + node.name).find("/gradients") != std::string::npos; }
bool IsLayer(const NodeDef& node) { return HasRole(node.op, FileRole::kLayer); }
bool GivesShape(const NodeDef& node) { return OpNamed(node.op)->Has(kReadsShapes); }
bool IsNoStatistic(const NodeDef& node) { return !HasRole(node.op, FileRole::kStatistic); }

// TensorFlow 2 saves and restores by calls, which take this.
bool IsSaverFilename(const NodeDef& node) { return node.name == "saver_filename" && IsPlaceholder(node); }

// Nothing that comes after these is a likely output.
bool IsHousekeeping(const NodeDef& node) {
  return IsGradient(node) || IsSaverFilename(node) || HasRole(node.op, FileRole::kHousekeeping);
}

bool IsByProduct(const NodeDef& node) {
  return IsVariable(node) || IsPlaceholder(node) || GivesShape(node) || HasRole(node.op, FileRole::kByProduct);
}

// An Identity outside every scope, with a name that TensorFlow did not make up.
bool IsNamedResult(const NodeDef& node) {
  return OpNamed(node.op) == op::kIdentity && node.name.find('/') == std::string::npos &&
         !node.name.starts_with("Identity") && !node.name.starts_with("control_dependency");
}

using Marks = std::vector<bool>;
using Links = std::vector<std::vector<int32_t>>;

// Who reads whom. Names that are absent or ambiguous are left for lowering to report.
class Wiring {
 public:
  explicit Wiring(const Model::Impl& model) : nodes(model.graph().nodes), readers(nodes.size()), sources(nodes.size()) {
    for (int32_t i = 0; i < count(); ++i) {
      for (const std::string& input : nodes[i].inputs) {
        const std::optional<int32_t> source = Find(model, input);
        if (!source) continue;
        readers[*source].push_back(i);
        sources[i].push_back(*source);
        const int32_t port = ParseTensorName(input).port;
        if (port >= 0 && IsSupplier(nodes[*source])) supplied[{*source, port}].push_back(i);
      }
    }
  }

  int32_t count() const { return static_cast<int32_t>(nodes.size()); }

  // The seeds, and all that the links lead to from them without passing a barrier.
  Marks Reach(const Links& links, FunctionRef<bool(int32_t)> is_seed,
              bool (*is_barrier)(const NodeDef&) = nullptr) const {
    Marks reached(nodes.size());
    std::vector<int32_t> open;
    for (int32_t i = 0; i < count(); ++i) {
      if (is_seed(i)) open.push_back(i);
    }
    while (!open.empty()) {
      const int32_t node = open.back();
      open.pop_back();
      if (reached[node] || (is_barrier != nullptr && is_barrier(nodes[node]))) continue;
      reached[node] = true;
      open.insert(open.end(), links[node].begin(), links[node].end());
    }
    return reached;
  }

  // In how many while loops each node's outputs lie. Every path to a node agrees on that, so the first is taken.
  std::vector<int> LoopDepths() const {
    std::vector<int> depths(nodes.size());
    Marks seen(nodes.size());
    std::vector<int32_t> open;
    for (int32_t i = 0; i < count(); ++i) {
      if (sources[i].empty()) open.push_back(i);
    }
    while (!open.empty()) {
      const int32_t node = open.back();
      open.pop_back();
      depths[node] += HasRole(nodes[node].op, FileRole::kEntersLoop) ? 1 : 0;
      depths[node] -= HasRole(nodes[node].op, FileRole::kLeavesLoop) ? 1 : 0;
      for (const int32_t reader : readers[node]) {
        if (seen[reader]) continue;
        seen[reader] = true;
        depths[reader] = depths[node];
        open.push_back(reader);
      }
    }
    return depths;
  }

  const std::vector<NodeDef>& nodes;
  Links readers;
  Links sources;
  std::map<TensorRef, std::vector<int32_t>> supplied;  // The readers of each output of a queue or an iterator.

 private:
  static std::optional<int32_t> Find(const Model::Impl& model, const std::string& input) try {
    return model.index().Find(ParseTensorName(input).node);
  } catch (const Error&) {
    return std::nullopt;
  }
};

// In a training graph, an input that reaches no layer, where another does, holds labels. This marks the losses
// and metrics that come from such ones.
Marks FromLabels(const Wiring& wiring, const Marks& housekeeping) {
  const std::vector<NodeDef>& nodes = wiring.nodes;
  const Marks before_layer =
      wiring.Reach(wiring.sources, [&](int32_t i) { return IsLayer(nodes[i]) && !housekeeping[i]; });
  bool feeds_a_layer = false;
  Marks reads_labels(nodes.size());
  const auto judge = [&](const std::vector<int32_t>& readers) {
    const auto adds = [&](int32_t reader) { return HasRole(nodes[reader].op, FileRole::kAddition); };  // A residual.
    const bool is_feature = std::ranges::any_of(readers, [&](int32_t reader) { return before_layer[reader]; });
    feeds_a_layer |= is_feature;
    if (is_feature || std::ranges::any_of(readers, adds)) return;
    for (const int32_t reader : readers) reads_labels[reader] = true;
  };
  for (int32_t i = 0; i < wiring.count(); ++i) {
    if (IsPlaceholder(nodes[i])) judge(wiring.readers[i]);
  }
  for (const auto& [tensor, readers] : wiring.supplied) judge(readers);
  const bool trains = feeds_a_layer && std::ranges::any_of(nodes, IsGradient);
  return wiring.Reach(wiring.readers, [&](int32_t i) { return trains && reads_labels[i]; });
}

// The nodes that fill a queue or start an iterator, and all that leads to them.
Marks InputPipeline(const Wiring& wiring) {
  const auto fills = [&](int32_t i) { return HasRole(wiring.nodes[i].op, FileRole::kFillsSupplier); };
  return wiring.Reach(wiring.sources, fills);
}

}  // namespace

std::vector<TensorRef> LikelyInputs(const Model::Impl& model) {
  const Wiring wiring(model);
  const auto restores = [&](int32_t node) { return HasRole(wiring.nodes[node].op, FileRole::kRestore); };
  const auto leads_to_restore = [&](int32_t node) {
    return restores(node) || std::ranges::any_of(wiring.readers[node], restores);
  };
  const auto only_assigns = [&](int32_t node) {
    return HasRole(wiring.nodes[node].op, FileRole::kAssignment) && wiring.readers[node].empty();
  };
  std::vector<TensorRef> inputs;
  for (int32_t i = 0; i < wiring.count(); ++i) {
    const std::vector<int32_t>& readers = wiring.readers[i];
    if (!IsPlaceholder(wiring.nodes[i]) || IsSaverFilename(wiring.nodes[i]) ||
        std::ranges::any_of(readers, leads_to_restore))
      continue;
    // Keras makes one such for each weight.
    const bool sets_weight =
        wiring.nodes[i].name.starts_with("Placeholder") && readers.size() == 1 && only_assigns(readers[0]);
    if (!sets_weight) inputs.push_back({i, 0});
  }
  const Marks pipeline = InputPipeline(wiring);
  for (const auto& [tensor, readers] : wiring.supplied) {
    const std::optional<std::vector<DType>> types = model.DeclaredTypes(wiring.nodes[tensor.node]);
    if (!pipeline[tensor.node] && types && tensor.port < std::ssize(*types)) inputs.push_back(tensor);
  }
  return inputs;
}

PartialShape SuppliedShape(const Model::Impl& model, const TensorRef& tensor) {
  const NodeDef& node = model.graph().nodes[tensor.node];
  if (!IsSupplier(node)) return std::nullopt;
  const Attr* shapes = node.attrs.Find("output_shapes");
  const bool is_queue = shapes == nullptr && !node.inputs.empty();
  if (const std::optional<int32_t> queue =
          is_queue ? model.index().Find(ParseTensorName(node.inputs[0]).node) : std::nullopt) {
    shapes = model.graph().nodes[*queue].attrs.Find("shapes");
  }
  if (shapes == nullptr || tensor.port >= std::ssize(shapes->shapes)) return std::nullopt;
  const PartialShape& shape = shapes->shapes[tensor.port];
  const bool takes_a_count = is_queue && node.inputs.size() > 1 && !node.inputs[1].starts_with('^');
  return shape && takes_a_count ? Concatenated({-1}, *shape) : shape;
}

std::vector<TensorRef> LikelyOutputs(const Model::Impl& model) {
  const Wiring wiring(model);
  const std::vector<NodeDef>& nodes = wiring.nodes;
  const Marks housekeeping = wiring.Reach(wiring.readers, [&](int32_t i) { return IsHousekeeping(nodes[i]); });
  const Marks from_labels = FromLabels(wiring, housekeeping);
  const Marks pipeline = InputPipeline(wiring);
  const auto is_input = [&](int32_t i) { return IsPlaceholder(nodes[i]) || (IsSupplier(nodes[i]) && !pipeline[i]); };
  const Marks from_inputs = wiring.Reach(wiring.readers, is_input);
  const Marks from_values = wiring.Reach(wiring.readers, is_input, GivesShape);
  const Marks statistics = wiring.Reach(
      wiring.sources, [&](int32_t i) { return HasRole(nodes[i].op, FileRole::kScalarSummary); }, IsNoStatistic);
  const std::vector<int> depths = wiring.LoopDepths();
  const bool unfrozen = std::ranges::any_of(nodes, IsVariable);
  const auto is_aside = [&](int32_t node) { return housekeeping[node] || from_labels[node] || statistics[node]; };

  // Negative for a node that is out of the question.
  const auto score_of = [&](int32_t i) {
    const std::vector<int32_t>& readers = wiring.readers[i];
    if (housekeeping[i] || depths[i] > 0) return -1;
    const bool is_last = std::ranges::all_of(readers, is_aside);
    if (unfrozen && from_inputs[i] && is_last && IsNamedResult(nodes[i])) return 5;
    if (from_labels[i] || !is_last) return -1;
    const bool shows_variable = wiring.sources[i].size() == 1 && IsVariable(nodes[wiring.sources[i][0]]);
    if (IsByProduct(nodes[i]) || statistics[i] || (shows_variable && !IsNamedResult(nodes[i]))) return 0;
    // Freezing drops the shape arithmetic that nothing reads, so what is left of it was asked for.
    const bool fed = unfrozen ? from_values[i] : from_inputs[i];
    return 1 + (fed ? 2 : 0) + (readers.empty() ? 1 : 0);
  };
  std::vector<TensorRef> best;
  int best_score = 0;
  for (int32_t i = 0; i < wiring.count(); ++i) {
    const int score = score_of(i);
    if (score < best_score) continue;
    const std::optional<std::vector<DType>> types = model.DeclaredTypes(nodes[i]);
    if (types && (types->empty() || IsHandle(types->front()))) continue;
    if (score > best_score) best.clear();
    best_score = score;
    const bool only_first = !types || HasRole(nodes[i].op, FileRole::kOneResult);
    for (int32_t port = 0; port < (only_first ? 1 : std::ssize(*types)); ++port) best.push_back({i, port});
  }
  return best;
}

}  // namespace tfmini
