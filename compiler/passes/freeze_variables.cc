#include <algorithm>
#include <map>

#include "compiler/passes/passes.h"
#include "core/variable.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"
#include "registry/ops/state.h"

namespace tfmini {
namespace {

bool OnlyReads(const Node& node) { return node.op->Has(kOnlyReadsVariable); }

// Whether the node gives a variable the value that it has. Keras's exports from JAX do so for each batch norm.
bool WritesBack(const Graph& graph, const Node& node, const std::map<NodeId, std::string>& variable_of) {
  if (node.op != op::kAssignVariableOp) return false;
  NodeId source = node.inputs[1].node;
  while (ForwardsInput(graph[source]) || graph[source].op == op::kEnsureShape) source = graph[source].inputs[0].node;
  const auto read = variable_of.find(source);
  return graph[source].op == op::kReadVariableOp && read != variable_of.end() &&
         read->second == variable_of.at(node.inputs[0].node);
}

// Gives a reader of a handle the form that reads the value.
void ReadValueInstead(Graph& graph, Node& node, DType dtype) {
  const Attr type = Attr::Type(dtype);
  node.stateful = false;
  if (ForwardsInput(node)) {
    node.attrs.Set("T", type);
    std::ranges::fill(node.types, dtype);
  } else if (node.op == op::kReadVariableOp) {
    node.op = OpOf(op::kIdentity);
    node.attrs = {{"T", type}};
  } else if (node.op == op::kVariableShape) {
    node.op = OpOf(op::kShape);
    node.attrs.Set("T", type);
  } else if (node.op == op::kResourceGatherNd) {
    node.op = OpOf(op::kGatherNd);
    node.attrs = {
        {"Tparams", type}, {"Tindices", *node.attrs.Find("Tindices")}, {"bad_indices_policy", Attr::String("")}};
  } else if (node.op == op::kResourceGather) {
    const int64_t batch_dims = node.attrs.Int("batch_dims");
    node.op = OpOf(op::kGatherV2);
    node.inputs.push_back(graph.AddConst(node.name + "/axis", Tensor::Scalar(batch_dims), {node.inputs[1]}));
    node.attrs = {{"Tparams", type},
                  {"Tindices", *node.attrs.Find("Tindices")},
                  {"Taxis", Attr::Type(DType::kInt64)},
                  {"batch_dims", Attr::Int(batch_dims)}};
  } else {
    node.after.push_back(node.inputs[0]);
    node.inputs.clear();
    node.attrs = {};
    if (node.op == op::kVarIsInitializedOp) node.value = Tensor::Scalar(true);
    node.op = OpOf(node.is_const() ? op::kConst : op::kNoOp);
  }
}

}  // namespace

VariableUse FreezeVariables(Rewriter& rewriter, const SessionState& state, const std::set<std::string>& written) {
  const Graph& graph = rewriter.graph();
  VariableUse use;
  std::map<NodeId, std::string> variable_of;  // For the nodes that give a variable's handle, or only read it.
  std::set<std::string> irregular;            // Read in a way that the kernels must report or handle.
  const auto value_of = [&state](const std::string& name) -> const Tensor* {
    const auto* variable = dynamic_cast<const Variable*>(state.FindResource(name));
    return variable != nullptr && variable->value.has_value() && !IsHandle(variable->value.dtype()) ? &variable->value
                                                                                                    : nullptr;
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.op == op::kVarHandleOp) variable_of[id] = ResourceName(node.name, node.attrs);
    if (node.inputs.empty() || graph.TypeOf(node.inputs[0]) != DType::kResource) continue;
    const auto source = variable_of.find(node.inputs[0].node);
    if (source != variable_of.end() && (ForwardsInput(node) || OnlyReads(node) || WritesBack(graph, node, variable_of)))
      variable_of[id] = source->second;
  }
  if (variable_of.empty()) return use;

  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    for (const Edge input : node.inputs) {
      const auto source = variable_of.find(input.node);
      if (source == variable_of.end() || graph.TypeOf(input) != DType::kResource) continue;
      if (!variable_of.contains(id)) use.written.insert(source->second);
      const Tensor* value = value_of(source->second);
      const bool other_type = OnlyReads(node) && node.attrs.Has("dtype") &&
                              (value == nullptr || node.attrs.Type("dtype") != value->dtype());
      if (other_type || (node.op == op::kResourceGather && node.attrs.Int("batch_dims") < 0))
        irregular.insert(source->second);
    }
  }
  for (const auto& [id, name] : variable_of) {
    const Tensor* value = value_of(name);
    if (value == nullptr || written.contains(name) || use.written.contains(name) || irregular.contains(name)) continue;
    use.frozen.insert(name);
    Node& node = rewriter.Edit(id);
    if (node.op == op::kVarHandleOp) {
      node = {
          .name = node.name, .op = OpOf(op::kConst), .after = node.after, .types = {value->dtype()}, .value = *value};
    } else {
      ReadValueInstead(rewriter.EditGraph(), node, value->dtype());
    }
  }
  return use;
}

}  // namespace tfmini
