#include "runtime/inspect/interface.h"

#include <algorithm>

#include "ir/infer.h"
#include "registry/ops/file_roles.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"
#include "registry/ops/state.h"
#include "runtime/inspect/likely.h"
#include "runtime/model/model_impl.h"

namespace tfmini {
namespace {

// Whether nothing can give a variable another shape than it declares. Only reference variables are checked by default.
bool VariablesKeepTheirShapes(const GraphDef& graph) {
  const auto may_reshape = [](const NodeDef& node) {
    if (!HasRole(node.op, FileRole::kAssignment)) return false;
    const Attr* validates = node.attrs.Find("validate_shape");
    return validates != nullptr ? *validates != Attr::Bool(true) : OpNamed(node.op) == op::kAssignVariableOp;
  };
  return std::ranges::none_of(graph.nodes, may_reshape) &&
         std::ranges::none_of(graph.functions,
                              [&](const auto& entry) { return std::ranges::any_of(entry.second.nodes, may_reshape); });
}

// Fills in the types and shapes that follow from the graph. A malformed one leaves them as declared.
void Infer(const Model::Impl& model, const std::vector<TensorRef>& tensors, TensorInfo* infos) {
  try {
    Notes notes;
    Graph graph = Lower(model, {.fetches = tensors}, Unfed::kStandIn, notes);
    const bool shapes_are_kept = VariablesKeepTheirShapes(model.graph());
    for (NodeId id = 0; shapes_are_kept && id < graph.size(); ++id) {
      if (graph[id].op == op::kVarHandleOp) graph[id].params = std::make_shared<const KeepsShape>();
    }
    InferFacts(graph);
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Edge edge = graph.fetches[i];
      if (graph.TypeOf(edge) != DType::kInvalid) infos[i].dtype = graph.TypeOf(edge);
      infos[i].shape = NumbersOf(graph.FactOf(edge).shape);
    }
  } catch (const Error&) {
    return;
  }
}

}  // namespace

std::vector<TensorInfo> ModelInputs(const Model::Impl& model) {
  if (model.signature() != nullptr) return model.signature()->inputs;
  std::vector<TensorInfo> inputs;
  for (const TensorRef tensor : LikelyInputs(model)) inputs.push_back(model.Declared(tensor));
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
  if (!OpNamed(model.graph().nodes[tensor.node].op)->Has(kPlaceholder)) Infer(model, {tensor}, &info);
  if (model.IsSignatureKey(name)) info.name = name;
  return info;
}

}  // namespace tfmini
