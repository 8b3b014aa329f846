#include "runtime/inspect/interface.h"

#include <algorithm>
#include <set>

#include "compiler/lower/functional.h"
#include "compiler/lower/inline.h"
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
  // TensorFlow 2's function for restoring checks no shape, but gives each variable the one that it was saved with.
  const auto restores = [](const NodeDef& node) { return HasRole(node.op, FileRole::kRestore); };
  return std::ranges::none_of(graph.nodes, may_reshape) &&
         std::ranges::none_of(graph.functions, [&](const auto& entry) {
           return std::ranges::any_of(entry.second.nodes, may_reshape) &&
                  std::ranges::none_of(entry.second.nodes, restores);
         });
}

// Fills in the types and shapes of the fetches that follow from the graph. A malformed one leaves them as declared.
// `inputs` has what is known of the feeds.
void Infer(const Model::Impl& model, const Request& request, const std::vector<TensorInfo>& inputs, TensorInfo* infos) {
  try {
    Notes notes;
    Graph graph = Lower(model, request, Unfed::kStandIn, notes);
    for (size_t i = 0; i < request.feeds.size(); ++i) {
      const auto input = std::ranges::find(inputs, model.TensorNameOf(request.feeds[i]), &TensorInfo::tensor);
      if (input != inputs.end() && input->shape) graph[graph.feeds[i]].attrs.Set("shape", Attr::OfShape(input->shape));
    }
    const bool shapes_are_kept = VariablesKeepTheirShapes(model.graph());
    for (NodeId id = 0; shapes_are_kept && id < graph.size(); ++id) {
      if (graph[id].op == op::kVarHandleOp) graph[id].params = std::make_shared<const KeepsShape>();
    }
    InferFacts(graph);
    for (size_t i = 0; i < request.fetches.size(); ++i) {
      const Edge edge = graph.fetches[i];
      if (graph.TypeOf(edge) != DType::kInvalid) infos[i].dtype = graph.TypeOf(edge);
      infos[i].shape = NumbersOf(graph.FactOf(edge).shape);
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kNotFound) throw;  // A name inside a function.
  }
}

}  // namespace

std::vector<TensorInfo> ModelInputs(const Model::Impl& model) {
  if (model.signature() != nullptr) return model.signature()->inputs;
  std::vector<TensorInfo> inputs;
  for (const TensorRef& tensor : LikelyInputs(model)) {
    TensorInfo& input = inputs.emplace_back(model.Declared(tensor));
    if (!input.shape) input.shape = SuppliedShape(model, tensor);
  }
  return inputs;
}

std::vector<TensorInfo> ModelOutputs(const Model::Impl& model) {
  if (model.signature() != nullptr) return model.signature()->outputs;
  const std::vector<TensorInfo> inputs = ModelInputs(model);
  Request request = RequestOf(model, inputs, {});
  request.fetches = LikelyOutputs(model);
  std::vector<TensorInfo> outputs;
  outputs.reserve(request.fetches.size());
  for (const TensorRef& tensor : request.fetches) outputs.push_back(model.Declared(tensor));
  Infer(model, request, inputs, outputs.data());
  return outputs;
}

Request RequestOf(const Model::Impl& model, const std::vector<TensorInfo>& inputs,
                  const std::vector<TensorInfo>& outputs) {
  Request request;
  std::set<TensorRef> fed;
  for (const TensorInfo& input : inputs) {
    try {
      const TensorRef tensor = model.FindTensor(input.tensor, true);
      if (!input.has_default && fed.insert(tensor).second) request.feeds.push_back(tensor);
    } catch (const Error&) {
      continue;  // Its name is absent or ambiguous, which is reported if the outputs need it.
    }
  }
  for (const TensorInfo& output : outputs) request.fetches.push_back(model.FindTensor(output.tensor, false));
  return request;
}

std::vector<TensorInfo> ModelTensors(const Model::Impl& model) {
  const std::vector<TensorInfo> inputs = ModelInputs(model);
  Request request = RequestOf(model, inputs, ModelOutputs(model));
  Notes unheard;
  const Graph graph = Inlined(model, request, unheard);
  std::set<Edge> read(graph.fetches.begin(), graph.fetches.end());
  for (NodeId id = 0; id < graph.size(); ++id) read.insert(graph[id].inputs.begin(), graph[id].inputs.end());
  std::vector<TensorRef> tensors;
  for (const Edge edge : read) {
    const Node& node = graph[edge.node];
    if (!IsGlue(node))
      tensors.push_back(model.FindTensor(
          node.op == op::kFeed
              ? model.TensorNameOf(request.feeds[std::ranges::find(graph.feeds, edge.node) - graph.feeds.begin()])
              : fmt::format("{}:{}", node.name, edge.port),
          false));
  }
  for (const TensorRef& output : request.fetches) {
    if (std::ranges::find(tensors, output) == tensors.end()) tensors.push_back(output);
  }
  request.fetches = std::move(tensors);
  std::vector<TensorInfo> infos;
  infos.reserve(request.fetches.size());
  for (const TensorRef& tensor : request.fetches) infos.push_back(model.Declared(tensor));
  Infer(model, request, inputs, infos.data());
  return infos;
}

TensorInfo DescribeTensor(const Model::Impl& model, const std::string& name) {
  const TensorRef tensor = model.FindTensor(name, true);
  TensorInfo info = model.Declared(tensor);
  if (!OpNamed(model.graph().nodes[tensor.node].op)->Has(kPlaceholder)) Infer(model, {.fetches = {tensor}}, {}, &info);
  if (!info.shape) info.shape = SuppliedShape(model, tensor);
  if (model.IsSignatureKey(name)) info.name = name;
  return info;
}

}  // namespace tfmini
