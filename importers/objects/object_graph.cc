#include "importers/objects/object_graph.h"

#include <algorithm>

#include "core/errors.h"
#include "core/types.h"
#include "core/work.h"
#include "importers/objects/arguments.h"
#include "importers/read_graph.h"
#include "importers/signatures.h"

namespace tfmini {
namespace {

using ObjectTensors = std::map<int, std::set<std::string>>;

void NameTables(std::vector<NodeDef>& nodes) {
  constexpr std::string_view kPrefix = "Anonymous";
  for (NodeDef& node : nodes) {
    if (node.op.starts_with(kPrefix) && node.op.find("HashTable") != std::string::npos) {
      node.op = node.op.substr(kPrefix.size()) + "V2";
    }
  }
}

// Keras 3 has one handle that its functions read, and another that the checkpoint is restored to.
void JoinVariables(const ObjectTensors& tensors, GraphDef& graph) {
  std::map<std::string_view, NodeDef*> handles;
  for (NodeDef& node : graph.nodes) {
    if (node.op == "VarHandleOp") handles[node.name] = &node;
  }
  for (const auto& [object, names] : tensors) {
    std::string shared;
    for (const std::string& name : names) {
      const auto handle = handles.find(NodeOfTensor(name));
      if (names.size() == 1 || handle == handles.end()) continue;
      if (shared.empty()) shared = handle->first;
      handle->second->attrs.Set("shared_name", Attr::String(shared));
    }
  }
}

// Adds calls of the objects' functions to the graph.
class Caller {
 public:
  Caller(const pb::MetaGraphDef& meta, const Objects& objects, ObjectTensors tensors, ImportedModel& model)
      : objects_(objects), tensors_(std::move(tensors)), assets_(ReadAssetFiles(meta)), model_(model) {
    for (const NodeDef& node : model.graph.nodes) names_.insert(node.name);
  }

  // The trace for inference with default arguments gets the plain key, and the others "KEY/1" and so on.
  void Offer(const std::string& key, int id) {
    const pb::SavedObject& object = objects_[id];
    const pb::FunctionSpec& spec =
        object.has_function() ? object.function().function_spec() : object.bare_concrete_function().function_spec();
    std::vector<std::pair<TraceInterface, std::string>> traces;
    for (const std::string& function : objects_.TracesOf(id)) {
      CheckStop();
      traces.emplace_back(InterfaceOf(objects_.TraceOf(function), spec), function);
    }
    std::ranges::stable_sort(traces, {},
                             [](const auto& trace) { return std::pair(trace.first.trains, trace.first.is_unusual); });
    int count = 0;
    for (auto& [interface, function] : traces) {
      Signature signature{count == 0 ? key : fmt::format("{}/{}", key, count), std::move(interface.inputs),
                          std::move(interface.outputs)};
      if (!Connect(function, signature)) continue;
      model_.signatures.push_back(std::move(signature));
      ++count;
    }
  }

 private:
  std::string Add(NodeDef node) {
    CheckNodeCount(model_.graph.nodes.size() + 1);
    const std::string wanted = node.name;
    while (!names_.insert(node.name).second) node.name = fmt::format("{}_{}", wanted, ++serial_);
    return model_.graph.nodes.emplace_back(std::move(node)).name;
  }

  // Empty if the object cannot be had.
  std::string TensorOf(int id) {
    const pb::SavedObject& object = objects_[id];
    if (object.has_constant()) return object.constant().operation();
    if (object.has_asset()) {
      const auto index = static_cast<size_t>(object.asset().asset_file_def_index());
      return index < assets_.size() ? assets_[index].tensor : "";
    }
    if (const auto [entry, is_new] = tensors_.try_emplace(id); is_new && object.has_resource()) Create(id);
    return tensors_[id].empty() ? "" : *tensors_[id].begin();
  }

  // For a resource that no known call of the graph takes.
  void Create(int id) {
    if (++depth_ > CurrentLimits().call_depth) FailPastLimit(&Limits::call_depth, "the depth of its resources");
    for (const std::string& function : objects_.TracesOf(objects_.Child(id, "_create_resource"))) {
      if (const std::string call = AddCall("create_resource", function, {}); !call.empty()) tensors_[id] = {call};
    }
    for (const std::string& function : objects_.TracesOf(objects_.Child(id, "_initialize"))) {
      const std::string call = AddCall("initialize", function, {});
      if (!call.empty()) model_.setup.push_back({"running an object's initialiser", {}, {call}});
    }
    --depth_;
  }

  // Empty if something that the function has captured cannot be had.
  std::string AddCall(const std::string& name, const std::string& function, std::vector<std::string> inputs) {
    for (const int id : objects_.TraceOf(function).bound_inputs()) {
      if (inputs.emplace_back(TensorOf(id)).empty()) return {};
    }
    const auto types_of = [](const std::vector<ArgDef>& args) { return Attr::Types(ArgTypes(args, {})); };
    const OpDef& def = model_.graph.functions.at(function).signature;
    return Add({name,
                "StatefulPartitionedCall",
                std::move(inputs),
                {{"Tin", types_of(def.inputs)}, {"Tout", types_of(def.outputs)}, {"f", Attr::Function({function})}}});
  }

  std::string AddInput(const std::string& name, const TensorInfo& input) {
    NodeDef node{name, "Placeholder", {}, {{"dtype", Attr::Type(input.dtype)}, {"shape", Attr::OfShape(input.shape)}}};
    if (!input.has_default) return Add(std::move(node));
    const Attr no = Attr::OfTensor(StoredTensor::Of(Tensor::Scalar(false)));
    node.op = "PlaceholderWithDefault";
    node.inputs = {Add({name + "/default", "Const", {}, {{"dtype", Attr::Type(DType::kBool)}, {"value", no}}})};
    return Add(std::move(node));
  }

  // False for a function that takes or gives other things than tensors, such as a variable or a dataset.
  bool Connect(const std::string& function, Signature& signature) {
    const OpDef& def = model_.graph.functions.at(function).signature;
    const size_t captured = objects_.TraceOf(function).bound_inputs_size();
    if (def.inputs.size() != signature.inputs.size() + captured || def.outputs.size() != signature.outputs.size())
      return false;
    for (const auto& [tensors, args] :
         {std::pair{&signature.inputs, &def.inputs}, {&signature.outputs, &def.outputs}}) {
      for (size_t i = 0; i < tensors->size(); ++i) (*tensors)[i].dtype = (*args)[i].type;
      if (std::ranges::any_of(*tensors, IsHandle, &TensorInfo::dtype)) return false;
    }
    std::string name =
        "call_" + signature.key.substr(std::min(signature.key.find_first_not_of('_'), signature.key.size()));
    std::ranges::replace_if(
        name, [](char c) { return c == '/' || c == ':'; }, '_');
    if (signature.key == "__call__") name = "call";
    std::vector<std::string> inputs;
    for (TensorInfo& input : signature.inputs) {
      input.tensor = inputs.emplace_back(AddInput(fmt::format("{}_{}", name, input.name), input) + ":0");
    }
    const std::string call = AddCall(name, function, std::move(inputs));
    for (size_t i = 0; i < signature.outputs.size(); ++i) signature.outputs[i].tensor = fmt::format("{}:{}", call, i);
    return !call.empty();
  }

  const Objects& objects_;
  ObjectTensors tensors_;
  std::vector<AssetFile> assets_;
  ImportedModel& model_;
  std::set<std::string> names_;
  int64_t serial_ = 0;
  uint64_t depth_ = 0;
};

// What Keras and TensorFlow attach to an object for their own use.
bool IsPrivate(std::string_view name) {
  return (name.starts_with('_') && name != "__call__") || name == "call_and_return_all_conditional_losses";
}

void OfferFunctions(const pb::MetaGraphDef& meta, const Objects& objects, ObjectTensors tensors, ImportedModel& model) {
  Caller caller(meta, objects, std::move(tensors), model);
  const bool is_keras = objects.Child(Objects::kRoot, "keras_api") >= 0;  // Its callable parts are its layers.
  std::map<std::string, int> functions;
  for (const pb::SavedObject::Child& child : objects[Objects::kRoot].children()) {
    const bool is_function = !objects.TracesOf(child.node_id()).empty();
    const int function = is_function ? child.node_id() : is_keras ? -1 : objects.Child(child.node_id(), "__call__");
    if (function >= 0 && !IsPrivate(child.local_name())) functions[child.local_name()] = function;
  }
  if (const auto call = functions.extract("__call__")) caller.Offer(call.key(), call.mapped());
  for (const auto& [key, function] : functions) caller.Offer(key, function);
}

}  // namespace

void NameAnonymousTables(GraphDef& graph) {
  NameTables(graph.nodes);
  // A model that was loaded and saved again makes its resources by calls.
  std::vector<const FunctionDef*> makers;
  for (const NodeDef& node : graph.nodes) {
    const FunctionDef* callee = CalleeOf(node, graph);
    const bool gives_resource = callee != nullptr && callee->signature.outputs.size() == 1 &&
                                callee->signature.outputs[0].type == DType::kResource;
    if (gives_resource) makers.push_back(callee);
  }
  for (std::set<const FunctionDef*> seen; !makers.empty();) {
    const FunctionDef* maker = makers.back();
    makers.pop_back();
    if (maker == nullptr || !seen.insert(maker).second) continue;
    NameTables(graph.functions.at(maker->signature.name).nodes);
    for (const NodeDef& node : maker->nodes) makers.push_back(CalleeOf(node, graph));
  }
}

void ReadObjectGraph(const pb::MetaGraphDef& meta, ImportedModel& model) try {
  if (meta.object_graph_def().nodes().empty()) return;
  const Objects objects(meta, model.graph);
  ObjectTensors tensors = objects.FindTensors();
  JoinVariables(tensors, model.graph);
  if (model.signatures.empty()) OfferFunctions(meta, objects, std::move(tensors), model);
} catch (...) {
  RethrowWithContext("the object graph is damaged");
}

}  // namespace tfmini
