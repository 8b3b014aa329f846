#include <algorithm>
#include <map>

#include "compiler/passes/passes.h"
#include "core/mapped.h"
#include "core/shared_cache.h"
#include "core/text_memory.h"
#include "core/work.h"
#include "registry/dispatch/kernel_choice.h"
#include "runtime/devices/built_in_kernels.h"
#include "runtime/plugins/op_names.h"

namespace tfmini {
namespace {

// A result that is larger than this, and much larger than its inputs, is cheaper to compute than to hold.
constexpr size_t kSmallResultBytes = size_t{16} << 20;
constexpr size_t kMostGrowth = 8;
// More are gathered in one node, or each constant of a chain would inherit those of all before it.
constexpr size_t kMostControlInputs = 16;

// These never touch the elements of their first input, which may therefore stay in a mapped file.
constexpr std::string_view kShapeOps[] = {"Reshape", "Squeeze", "ExpandDims", "Shape", "Size", "Rank"};

// Copies of the mapped constants that kernels have read.
using AlignedCopies = std::map<const Tensor*, Tensor>;

// Empty if the node is better left alone.
std::vector<Tensor> Evaluate(const Graph& graph, const Node& node, const KernelTable& kernels, AlignedCopies& copies) {
  SharedCache cache;
  NodeView view = ViewOfNode(graph, node, kernels, &cache);
  std::vector<Tensor> inputs;
  size_t input_bytes = 0;
  for (const Tensor*& constant : view.constants) {
    if (IsMapped(*constant) && (!inputs.empty() || std::ranges::count(kShapeOps, node.op) == 0)) {
      Tensor& copy = copies[constant];
      if (!copy.has_value()) copy = Aligned(*constant);
      constant = &copy;
    }
    inputs.push_back(*constant);
    input_bytes += constant->byte_size();
  }
  std::vector<Tensor> outputs;
  try {
    outputs = KernelChoice(view).RunNested({{}, nullptr, {}, nullptr, nullptr}, std::move(inputs));
    SettleText(outputs);
  } catch (const std::exception&) {
    SettleText({});
    CheckStop();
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
  std::vector<int> uses = graph.CountUses();
  AlignedCopies copies;
  for (NodeId id = 0; id < count; ++id) {
    const Node& node = graph[id];
    if (node.stateful || node.inputs.empty() || !std::ranges::all_of(node.inputs, is_constant)) continue;
    if (IsPluginOp(node.op)) continue;  // Its state belongs to a session.
    if (IsStructural(node) || std::ranges::any_of(node.types, IsHandle)) continue;
    CheckStop();
    std::vector<Tensor> outputs = Evaluate(graph, node, kernels, copies);
    if (outputs.empty()) continue;
    std::vector<Edge> after = node.after;
    for (const Edge input : node.inputs) KeepContextOf(graph, input, after);
    std::sort(after.begin(), after.end());
    after.erase(std::unique(after.begin(), after.end()), after.end());
    if (after.size() > kMostControlInputs) {
      const NodeId ready = graph.Add({.name = node.name + "/ready", .op = "NoOp", .after = std::move(after)});
      after = {{ready, Edge::kNodeItself}};
    }
    for (int32_t port = 0; port < std::ssize(outputs); ++port) {
      const std::string name = port == 0 ? node.name : fmt::format("{}/output_{}", node.name, port);
      const Edge constant = graph.AddConst(name, std::move(outputs[port]), after);
      graph.Redirect({id, port}, constant);
      if (port == 0) graph.Redirect({id, Edge::kNodeItself}, constant);
    }
    // What leads up to a derived weight goes at once, so that never all of it is in memory.
    uses.resize(graph.size(), int{uses[id]});
    for (const Edge input : node.inputs) {
      const NodeId source = graph.Resolve(input).node;
      if (!graph[source].is_const() || --uses[source] > 0) continue;
      copies.erase(&graph[source].value);
      graph[source].value.Reset();
    }
  }
  if (graph.size() != count) graph.Prune();
}

}  // namespace tfmini
