#include <algorithm>

#include "core/shared_cache.h"
#include "registry/kernel_choice.h"
#include "runtime/kernels.h"
#include "runtime/passes/passes.h"
#include "runtime/plugins/op_names.h"

namespace tfmini {
namespace {

// A result that is larger than this, and much larger than its inputs, is cheaper to compute than to hold.
constexpr size_t kSmallResultBytes = size_t{16} << 20;
constexpr size_t kMostGrowth = 8;

// Empty if the node is better left alone.
std::vector<Tensor> Evaluate(const Graph& graph, const Node& node, const KernelTable& kernels) {
  SharedCache cache;
  const NodeView view = ViewOfNode(graph, node, kernels, &cache);
  std::vector<Tensor> inputs;
  size_t input_bytes = 0;
  for (const Tensor* constant : view.constants) {
    inputs.push_back(*constant);
    input_bytes += constant->byte_size();
  }
  std::vector<Tensor> outputs;
  try {
    outputs = KernelChoice(view).RunNested({{}, nullptr, {}, nullptr, nullptr}, std::move(inputs));
  } catch (const std::exception&) {
    return {};
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].dtype() != node.types[i]) return {};
    if (outputs[i].byte_size() > std::max(kSmallResultBytes, kMostGrowth * input_bytes)) return {};
  }
  return outputs;
}

}  // namespace

void FoldConstants(Graph& graph, const KernelTable& kernels) {
  const NodeId count = graph.size();
  const auto is_constant = [&graph](Edge edge) { return graph.ConstantAt(edge) != nullptr; };
  for (NodeId id = 0; id < count; ++id) {
    const Node& node = graph[id];
    if (node.stateful || node.inputs.empty() || !std::ranges::all_of(node.inputs, is_constant)) continue;
    if (IsPluginOp(node.op)) continue;  // Its state belongs to a session.
    if (IsStructural(node) || std::ranges::any_of(node.types, IsHandle)) continue;
    std::vector<Tensor> outputs = Evaluate(graph, node, kernels);
    if (outputs.empty()) continue;
    std::vector<Edge> after = node.after;
    for (const Edge input : node.inputs) KeepContextOf(graph, input, after);
    std::sort(after.begin(), after.end());
    after.erase(std::unique(after.begin(), after.end()), after.end());
    for (int32_t port = 0; port < std::ssize(outputs); ++port) {
      const std::string name = port == 0 ? node.name : fmt::format("{}/output_{}", node.name, port);
      const Edge constant = graph.AddConst(name, std::move(outputs[port]), after);
      graph.Redirect({id, port}, constant);
      if (port == 0) graph.Redirect({id, Edge::kNodeItself}, constant);
    }
  }
  if (graph.size() != count) graph.Prune();
}

}  // namespace tfmini
