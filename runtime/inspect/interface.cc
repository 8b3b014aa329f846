#include "runtime/inspect/interface.h"

#include <algorithm>

#include "registry/shape_inference.h"
#include "runtime/model_impl.h"

namespace tfmini {
namespace {

bool IsPlaceholder(const NodeDef& node) { return node.op.starts_with("Placeholder"); }

// Sources, and the ops of saving, training and logging. Nothing that comes after the latter is a likely output.
bool IsSource(const NodeDef& node) { return node.op == "Const" || node.op.starts_with("Var") || IsPlaceholder(node); }
bool IsHousekeeping(const NodeDef& node) {
  constexpr std::string_view kPrefixes[] = {"Save",
                                            "Restore",
                                            "Apply",
                                            "ResourceApply",
                                            "SparseApply",
                                            "ShardedFilename",
                                            "IsVariableInitialized",
                                            "VarIsInitializedOp",
                                            "QueueSize"};
  const std::string& op = node.op;
  return op.find("Summary") != std::string::npos || ("/" + node.name).find("/gradients") != std::string::npos ||
         std::ranges::any_of(kPrefixes, [&op](std::string_view prefix) { return op.starts_with(prefix); });
}

// Ops that are left unread as a matter of course.
bool IsByProduct(const NodeDef& node) {
  constexpr std::string_view kOps[] = {"Exit",   "Switch",    "Enter",     "NextIteration",     "Shape", "Rank", "Size",
                                       "Assign", "AssignAdd", "AssignSub", "TensorArraySizeV3", "Range"};
  return std::ranges::find(kOps, node.op) != std::end(kOps);
}

std::vector<std::vector<int32_t>> Readers(const Model::Impl& model) {
  const std::vector<NodeDef>& nodes = model.graph().nodes;
  std::vector<std::vector<int32_t>> readers(nodes.size());
  for (int32_t i = 0; i < std::ssize(nodes); ++i) {
    for (const std::string& input : nodes[i].inputs) {
      if (const auto source = model.index().Find(ParseTensorName(input).node)) readers[*source].push_back(i);
    }
  }
  return readers;
}

// The nodes that `is_seed` picks, and all that come after them.
std::vector<bool> Downstream(const std::vector<NodeDef>& nodes, const std::vector<std::vector<int32_t>>& readers,
                             bool (*is_seed)(const NodeDef&)) {
  std::vector<bool> reached(nodes.size());
  std::vector<int32_t> open;
  for (int32_t i = 0; i < std::ssize(nodes); ++i) {
    if (is_seed(nodes[i])) open.push_back(i);
  }
  while (!open.empty()) {
    const int32_t node = open.back();
    open.pop_back();
    if (reached[node]) continue;
    reached[node] = true;
    open.insert(open.end(), readers[node].begin(), readers[node].end());
  }
  return reached;
}

// The results that nothing but housekeeping reads. Where some come from the inputs, only those.
std::vector<TensorRef> LikelyOutputs(const Model::Impl& model) {
  const std::vector<NodeDef>& nodes = model.graph().nodes;
  const std::vector<std::vector<int32_t>> readers = Readers(model);
  const std::vector<bool> housekeeping = Downstream(nodes, readers, IsHousekeeping);
  const std::vector<bool> fed = Downstream(nodes, readers, IsPlaceholder);
  std::vector<TensorRef> best;
  int best_score = 0;
  for (int32_t i = 0; i < std::ssize(nodes); ++i) {
    const auto is_housekeeping = [&](int32_t reader) { return housekeeping[reader]; };
    if (housekeeping[i] || !std::ranges::all_of(readers[i], is_housekeeping)) continue;
    const std::optional<std::vector<DType>> types = model.DeclaredTypes(nodes[i]);
    if (types && (types->empty() || IsHandle(types->front()))) continue;
    const int score =
        IsSource(nodes[i]) || IsByProduct(nodes[i]) ? 0 : 1 + (fed[i] ? 2 : 0) + (readers[i].empty() ? 1 : 0);
    if (score > best_score) best.clear();
    best_score = std::max(best_score, score);
    const bool only_first = !types || nodes[i].op == "Merge" || nodes[i].op.starts_with("FusedBatchNorm");
    for (int32_t port = 0; score == best_score && port < (only_first ? 1 : std::ssize(*types)); ++port) {
      best.push_back({i, port});
    }
  }
  return best;
}

// Fills in the types and shapes that follow from the graph. A malformed one leaves them as declared.
void Infer(const Model::Impl& model, const std::vector<TensorRef>& tensors, TensorInfo* infos) {
  try {
    Notes notes;
    const Graph graph = Lower(model, {.fetches = tensors}, Unfed::kStandIn, notes);
    const std::vector<std::vector<PartialShape>> shapes = InferShapes(graph);
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Edge edge = graph.fetches[i];
      if (graph.TypeOf(edge) != DType::kInvalid) infos[i].dtype = graph.TypeOf(edge);
      infos[i].shape = shapes[edge.node][edge.port];
    }
  } catch (const Error&) {
    return;
  }
}

}  // namespace

std::vector<TensorInfo> ModelInputs(const Model::Impl& model) {
  if (model.signature() != nullptr) return model.signature()->inputs;
  const std::vector<NodeDef>& nodes = model.graph().nodes;
  const std::vector<std::vector<int32_t>> readers = Readers(model);
  const auto is_saver = [&](int32_t node) { return nodes[node].op.starts_with("Restore"); };
  std::vector<TensorInfo> inputs;
  for (int32_t i = 0; i < std::ssize(nodes); ++i) {
    const auto leads_to_saver = [&](int32_t node) {
      return is_saver(node) || std::ranges::any_of(readers[node], is_saver);
    };
    if (IsPlaceholder(nodes[i]) && std::ranges::none_of(readers[i], leads_to_saver))
      inputs.push_back(model.Declared({i, 0}));
  }
  return inputs;
}

std::vector<TensorInfo> ModelOutputs(const Model::Impl& model) {
  if (model.signature() != nullptr) return model.signature()->outputs;
  const std::vector<TensorRef> tensors = LikelyOutputs(model);
  std::vector<TensorInfo> outputs;
  outputs.reserve(tensors.size());
  for (const TensorRef tensor : tensors) outputs.push_back(model.Declared(tensor));
  Infer(model, tensors, outputs.data());
  return outputs;
}

TensorInfo DescribeTensor(const Model::Impl& model, const std::string& name) {
  const TensorRef tensor = model.FindTensor(name, true);
  TensorInfo info = model.Declared(tensor);
  if (!IsPlaceholder(model.graph().nodes[tensor.node])) Infer(model, {tensor}, &info);
  if (model.IsSignatureKey(name)) info.name = name;
  return info;
}

}  // namespace tfmini
