#include "runtime/inspect/features.h"

#include <map>

#include "compiler/lower/inline.h"
#include "registry/ops/ids.h"
#include "runtime/inspect/interface.h"
#include "runtime/model/model_impl.h"

namespace tfmini {
namespace {

// The strings of `count` inputs. None unless they are all constants.
std::vector<std::string> KeysAt(const Graph& graph, const Node& node, size_t first, size_t count) {
  std::vector<std::string> keys;
  for (size_t i = first; i < first + count; ++i) {
    if (i >= node.inputs.size()) return {};
    const Tensor* constant = graph.ConstantAt(node.inputs[i]);
    const Node& source = graph[node.inputs[i].node];
    const Tensor value = constant != nullptr       ? *constant
                         : source.op == op::kConst ? source.attrs.GetTensor("value").Expand()
                                                   : Tensor();
    if (value.dtype() != DType::kString) return {};
    keys.insert(keys.end(), value.data<std::string>(), value.data<std::string>() + value.size());
  }
  return keys;
}

void AddFeatures(const Graph& graph, const Node& node, std::map<std::string, TensorInfo>& features) {
  const auto add = [&](const std::vector<std::string>& keys, std::string_view types_attr, bool is_dense = false) {
    if (keys.empty()) return;
    const std::vector<DType> types = node.attrs.Types(types_attr);
    const std::vector<PartialShape> shapes = is_dense ? node.attrs.Shapes("dense_shapes") : std::vector<PartialShape>();
    for (size_t i = 0; i < std::min(keys.size(), types.size()); ++i) {
      features[keys[i]] = {.name = keys[i], .dtype = types[i], .shape = i < shapes.size() ? shapes[i] : std::nullopt};
    }
  };
  if (node.op == op::kParseExampleV2) {
    add(KeysAt(graph, node, 2, 1), "sparse_types");
    add(KeysAt(graph, node, 4, 1), "ragged_value_types");
    add(KeysAt(graph, node, 3, 1), "Tdense", true);
  } else if (node.op == op::kParseExample) {
    const size_t sparse = node.attrs.Types("sparse_types").size();
    add(KeysAt(graph, node, 2, sparse), "sparse_types");
    add(KeysAt(graph, node, 2 + sparse, node.attrs.Types("Tdense").size()), "Tdense", true);
  } else if (node.op == op::kParseSingleExample) {
    add(node.attrs.Strings("sparse_keys"), "sparse_types");
    add(node.attrs.Strings("dense_keys"), "Tdense", true);
  }
}

}  // namespace

std::vector<TensorInfo> ExampleFeatures(const Model::Impl& model) {
  std::vector<TensorInfo> outputs = ModelOutputs(model);
  for (const Signature& signature : model.imported().signatures)
    outputs.insert(outputs.end(), signature.outputs.begin(), signature.outputs.end());
  Notes unheard;
  const Graph graph = Inlined(model, RequestOf(model, {}, outputs), unheard);
  std::map<std::string, TensorInfo> features;
  for (NodeId id = 0; id < graph.size(); ++id) AddFeatures(graph, graph[id], features);
  std::vector<TensorInfo> sorted;
  sorted.reserve(features.size());
  for (auto& [key, feature] : features) sorted.push_back(std::move(feature));
  return sorted;
}

}  // namespace tfmini
