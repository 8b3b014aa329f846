#include "importers/objects/objects.h"

#include <algorithm>
#include <charconv>

#include "core/errors.h"
#include "importers/signatures.h"

namespace tfmini {
namespace {

// The checkpoint keys of the tensors in a restore function.
class RestoredKeys {
 public:
  explicit RestoredKeys(const FunctionDef& restore) {
    for (const NodeDef& node : restore.nodes) nodes_.emplace(node.name, &node);
  }

  // Empty for a tensor that is not read from the checkpoint.
  std::string_view Of(std::string_view tensor) const {
    const NodeDef* node = Producer(tensor);
    if (node != nullptr && node->op == "Identity" && !node->inputs.empty()) node = Producer(tensor = node->inputs[0]);
    if (node == nullptr || node->op != "RestoreV2" || node->inputs.size() < 2) return {};
    const NodeDef* names = Producer(node->inputs[1]);
    const Attr* value = names != nullptr ? names->attrs.Find("value") : nullptr;
    if (value == nullptr || value->tensors.size() != 1) return {};
    const Tensor& keys = value->tensors[0].values;
    int64_t port = 0;
    std::from_chars(tensor.data() + (tensor.rfind(':') + 1), tensor.data() + tensor.size(), port);
    if (keys.dtype() != DType::kString || port < 0 || port >= keys.size()) return {};
    return keys.data<std::string>()[port];
  }

 private:
  const NodeDef* Producer(std::string_view tensor) const {
    const auto found = nodes_.find(tensor.substr(0, tensor.find(':')));
    return found != nodes_.end() ? found->second : nullptr;
  }

  std::map<std::string_view, const NodeDef*> nodes_;
};

// In a key's path, "." is written ".." and "/" is written ".S".
std::string Unescaped(std::string_view part) {
  std::string name;
  for (size_t i = 0; i < part.size(); ++i)
    name += part[i] == '.' && i + 1 < part.size() && part[++i] == 'S' ? '/' : part[i];
  return name;
}

}  // namespace

const FunctionDef* CalleeOf(const NodeDef& node, const GraphDef& graph) {
  const Attr* callee = node.op.ends_with("PartitionedCall") ? node.attrs.Find("f") : nullptr;
  if (callee == nullptr || callee->functions.size() != 1) return nullptr;
  const auto found = graph.functions.find(callee->functions[0].name);
  return found != graph.functions.end() ? &found->second : nullptr;
}

Objects::Objects(const pb::MetaGraphDef& meta, const GraphDef& graph) : meta_(meta), graph_(graph) {
  const pb::SavedObjectGraph& objects = meta.object_graph_def();
  for (const auto& entry : objects.concrete_functions()) traces_[entry.key()] = &entry.value();
  for (int id = 0; id < objects.nodes_size(); ++id) {
    for (const auto& child : objects.nodes(id).children()) children_[{id, child.local_name()}] = child.node_id();
  }
}

const pb::SavedObject& Objects::operator[](int id) const {
  const auto& nodes = meta_.object_graph_def().nodes();
  if (id < 0 || id >= nodes.size()) Fail(ErrorCode::kInvalidModel, "it names object {}, but has {}", id, nodes.size());
  return nodes[id];
}

const Objects::Trace& Objects::TraceOf(const std::string& function) const {
  const auto found = traces_.find(function);
  if (found == traces_.end() || !graph_.functions.contains(function)) {
    Fail(ErrorCode::kInvalidModel, "it names the function '{}', which the file lacks", function);
  }
  return *found->second;
}

int Objects::Child(int id, std::string_view name) const {
  const auto found = children_.find({id, name});
  return found != children_.end() ? found->second : -1;
}

std::vector<std::string> Objects::TracesOf(int id) const {
  if (id < 0) return {};
  const pb::SavedObject& object = (*this)[id];
  if (object.has_bare_concrete_function()) return {object.bare_concrete_function().concrete_function_name()};
  return {object.function().concrete_functions().begin(), object.function().concrete_functions().end()};
}

int Objects::OwnerOfKey(std::string_view key) const {
  int id = kRoot;
  while (id >= 0 && !key.starts_with(".ATTRIBUTES/")) {
    const size_t slash = key.find('/');
    if (slash == std::string_view::npos) return -1;
    id = Child(id, Unescaped(key.substr(0, slash)));
    key.remove_prefix(slash + 1);
  }
  return id;
}

// A node that takes one resource and a value from the checkpoint restores the object that the value's key leads to.
void Objects::FindRestored(const NodeDef& call, const FunctionDef& restore,
                           std::map<int, std::set<std::string>>& tensors) const {
  std::map<std::string_view, const std::string*> resources;
  for (size_t i = 0; i < std::min(call.inputs.size(), restore.signature.inputs.size()); ++i) {
    if (restore.signature.inputs[i].type == DType::kResource)
      resources[restore.signature.inputs[i].name] = &call.inputs[i];
  }
  const RestoredKeys keys(restore);
  for (const NodeDef& node : restore.nodes) {
    std::vector<const std::string*> taken;
    int owner = -1;
    for (const std::string& input : node.inputs) {
      if (const auto resource = resources.find(input); resource != resources.end()) taken.push_back(resource->second);
      if (owner < 0) owner = OwnerOfKey(keys.Of(input));
    }
    if (taken.size() == 1 && owner >= 0 && ((*this)[owner].has_variable() || (*this)[owner].has_resource())) {
      tensors[owner].insert(*taken[0]);
    }
  }
}

std::map<int, std::set<std::string>> Objects::FindTensors() const {
  std::map<int, std::set<std::string>> tensors;
  for (const NodeDef& node : graph_.nodes) {
    const FunctionDef* callee = CalleeOf(node, graph_);
    if (callee == nullptr) continue;
    if (node.name == NodeOfTensor(meta_.saver_def().restore_op_name())) FindRestored(node, *callee, tensors);
    const auto trace = traces_.find(callee->signature.name);
    if (trace == traces_.end()) continue;
    // What a function has captured follows its own arguments.
    const auto& bound = trace->second->bound_inputs();
    const int64_t first = std::ssize(callee->signature.inputs) - bound.size();
    for (int i = 0; first >= 0 && i < bound.size() && first + i < std::ssize(node.inputs); ++i) {
      tensors[bound[i]].insert(node.inputs[first + i]);
    }
  }
  return tensors;
}

}  // namespace tfmini
