#include "importers/setup.h"

#include <algorithm>
#include <set>

#include "core/files.h"
#include "core/session_state.h"
#include "core/tensors.h"
#include "importers/checkpoint/checkpoint.h"
#include "importers/checkpoint/paths.h"
#include "importers/folders.h"
#include "importers/signatures.h"

namespace tfmini {
namespace {

bool IsVariable(const NodeDef& node) {
  return node.op == "VariableV2" || node.op == "VarHandleOp" || node.op == "Variable";
}

// In any of its versions.
bool HasOp(const GraphDef& graph, std::string_view op) {
  bool found = false;
  ForEachNode(graph, [&](const NodeDef& node, const std::string& /*prefix*/) { found |= node.op.starts_with(op); });
  return found;
}

const NodeDef* FindNode(const GraphDef& graph, const std::string& name) {
  const auto found = std::ranges::find(graph.nodes, name, &NodeDef::name);
  return found != graph.nodes.end() ? &*found : nullptr;
}

NodeDef StringConstant(const std::string& name, const Shape& shape, const std::vector<std::string>& values) {
  const StoredTensor value = StoredTensor::Of(Tensor::From(shape, values));
  return {name, "Const", {}, {{"dtype", Attr::Type(DType::kString)}, {"value", Attr::OfTensor(value)}}};
}

// The variables that the checkpoint has, since a metric's and other local ones are in none. If it has none of them,
// all, so that the restore fails by name.
std::vector<std::pair<const NodeDef*, VariableSlice>> SavedVariables(const GraphDef& graph,
                                                                     const std::map<std::string, VariableSlice>& slices,
                                                                     const std::string& prefix) {
  std::vector<std::pair<const NodeDef*, VariableSlice>> all;
  for (const NodeDef& node : graph.nodes) {
    if (!IsVariable(node) || !node.attrs.Has("dtype")) continue;
    const auto slice = slices.find(node.name);
    all.emplace_back(&node, slice != slices.end() ? slice->second : VariableSlice{node.name});
  }
  try {
    SessionState state;
    for (const std::string& file : FilesOf(prefix)) state.AllowReading(file);
    const std::unique_ptr<Checkpoint> checkpoint = Checkpoint::Open(prefix, state);
    auto saved = all;
    std::erase_if(saved, [&](const auto& variable) { return !checkpoint->Has(variable.second.full_name); });
    return saved.empty() ? all : saved;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kResourceExhausted || error.code() == ErrorCode::kCancelled) throw;
    return all;
  }
}

// What tf.train.Saver() would add.
Saver AddSaver(GraphDef& graph, const std::vector<std::pair<const NodeDef*, VariableSlice>>& variables) {
  const std::string scope = "tfmini_restore/";
  std::vector<NodeDef> added;
  std::vector<std::string> names;
  std::vector<std::string> slices;
  std::vector<DType> types;
  NodeDef all{scope + "all", "NoOp"};
  for (const auto& [node, slice] : variables) {
    const bool resource = node->op == "VarHandleOp";
    const DType dtype = node->attrs.Type("dtype");
    added.push_back({fmt::format("{}assign_{}", scope, names.size()),
                     resource ? "AssignVariableOp" : "Assign",
                     {node->name, fmt::format("{}read:{}", scope, names.size())},
                     {{resource ? "dtype" : "T", Attr::Type(dtype)}}});
    all.inputs.push_back("^" + added.back().name);
    names.push_back(slice.full_name);
    slices.push_back(slice.shape_and_slice);
    types.push_back(dtype);
  }
  const Shape count = {std::ssize(names)};
  added.push_back(StringConstant(scope + "prefix", {}, {""}));
  added.push_back(StringConstant(scope + "names", count, names));
  added.push_back(StringConstant(scope + "slices", count, slices));
  added.push_back({scope + "read",
                   "RestoreV2",
                   {scope + "prefix", scope + "names", scope + "slices"},
                   {{"dtypes", Attr::Types(types)}}});
  added.push_back(all);
  std::ranges::move(added, std::back_inserter(graph.nodes));
  return {scope + "prefix:0", all.name};
}

std::string DescribeMissingCheckpoint(const std::string& prefix) {
  if (prefix.empty())
    return "the model has variables, but bytes in memory come with no checkpoint; name one with "
           "LoadOptions::checkpoint";
  const std::vector<std::string> others = CheckpointsIn(IsFolder(prefix) ? prefix : FolderOf(prefix));
  return fmt::format(
      "the model's variables need a checkpoint, but there is no '{0}.index' (with its '{0}.data-*' files); {1}", prefix,
      others.empty() ? "copy the checkpoint there, or name it with LoadOptions::checkpoint"
                     : "name one with LoadOptions::checkpoint: " + QuotedList(others));
}

// Null unless the node is a constant of one string.
const std::string* ConstantString(const NodeDef* node) {
  const Attr* value = node != nullptr && node->op == "Const" ? node->attrs.Find("value") : nullptr;
  if (value == nullptr || value->tensors.size() != 1) return nullptr;
  const StoredTensor& stored = value->tensors[0];
  const bool fits = stored.dtype == DType::kString && stored.shape.rank() == 0 && stored.values.size() == 1;
  return fits ? stored.values.data<std::string>() : nullptr;
}

}  // namespace

bool HasVariables(const GraphDef& graph) {
  return std::ranges::any_of(graph.nodes, [](const NodeDef& node) {
    return IsVariable(node) || node.op.starts_with("MutableHashTable") || node.op.starts_with("MutableDenseHashTable");
  });
}

bool RestoresResources(const GraphDef& graph, const Saver& saver) {
  // In TensorFlow 2 the restore is a call, which takes the prefix and then each resource.
  const NodeDef* restore = FindNode(graph, NodeOfTensor(saver.restore_node));
  return restore != nullptr && !restore->inputs.empty() && (restore->op == "NoOp" || restore->inputs.size() > 1);
}

bool CanReadAssets(const GraphDef& graph) {
  return HasOp(graph, "ReadFile") || HasOp(graph, "InitializeTableFromTextFile") || HasOp(graph, "SimpleMLLoadModel");
}

Saver FindSaver(const GraphDef& graph) {
  const bool found = FindNode(graph, "save/Const") != nullptr && FindNode(graph, "save/restore_all") != nullptr;
  return found ? Saver{"save/Const:0", "save/restore_all"} : Saver{};
}

void PlanRestore(const Saver& saver, const std::map<std::string, VariableSlice>& slices, const std::string& prefix,
                 ImportedModel& model) {
  if (prefix.empty() || !CheckpointExists(prefix)) {
    model.missing_weights = DescribeMissingCheckpoint(prefix);
    return;
  }
  const Saver used =
      saver.restore_node.empty() ? AddSaver(model.graph, SavedVariables(model.graph, slices, prefix)) : saver;
  const std::string absolute = AbsolutePrefix(prefix);
  std::ranges::move(FilesOf(prefix), std::back_inserter(model.readable));
  model.setup.push_back({fmt::format("restoring the checkpoint '{}'", prefix),
                         {{used.filename_tensor, Tensor::Scalar(absolute)}},
                         {NodeOfTensor(used.restore_node)}});
}

void RelocateVocabularies(const std::string& folder, ImportedModel& model) {
  std::set<std::string> fed;
  for (const auto& [tensor, value] : model.assets) fed.insert(NodeOfTensor(tensor));
  for (const NodeDef& node : model.graph.nodes) {
    if (!node.op.starts_with("InitializeTableFromTextFile") || node.inputs.size() < 2) continue;
    const std::string source = NodeOfTensor(node.inputs[1]);
    const std::string* written = fed.insert(source).second ? ConstantString(FindNode(model.graph, source)) : nullptr;
    if (written == nullptr) continue;
    const std::string root = JoinPath(AbsolutePath(folder), "");
    const std::string name = ForeignNameOf(*written);
    const std::string candidates[] = {AbsolutePath(written->starts_with('/') ? *written : root + *written), root + name,
                                      root + "assets/" + name};
    const auto* found = std::ranges::find_if(
        candidates, [&](const std::string& path) { return path.starts_with(root) && IsRegularFile(path); });
    if (found == std::end(candidates)) continue;
    if (found != candidates) {
      model.warnings.push_back(
          fmt::format("the graph names the vocabulary '{}'; reading '{}' in its place", *written, *found));
    }
    model.assets.emplace_back(source + ":0", Tensor::Scalar(*found));
    // A graph may lie in any folder, with other people's below it.
    if (*found == root + NameOf(*found) || found->starts_with(root + "assets/")) model.readable.push_back(*found);
  }
}

std::vector<std::string> AssetsThatRunsRead(const ImportedModel& model) {
  if (!model.archive && !HasOp(model.graph, "ReadFile")) return {};
  std::set<std::string> own(model.readable.begin(), model.readable.end());
  std::vector<std::string> paths;
  for (const auto& [tensor, value] : model.assets) {
    if (value.dtype() != DType::kString || value.size() != 1) continue;  // An input's default.
    const std::string& path = *value.data<std::string>();
    if (IsRegularFile(path) && own.erase(RealPath(path)) > 0) paths.push_back(path);
  }
  return paths;
}

}  // namespace tfmini
