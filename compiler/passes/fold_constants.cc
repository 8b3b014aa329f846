#include <algorithm>
#include <climits>
#include <map>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "core/mapped.h"
#include "core/text_memory.h"
#include "core/weight_store.h"
#include "core/work.h"
#include "registry/dispatch/kernel_choice.h"
#include "registry/dispatch/node_view.h"

namespace tfmini {
namespace {

// A result that is larger than this, and much larger than its inputs, is cheaper to compute than to hold.
constexpr size_t kSmallResultBytes = size_t{16} << 20;
constexpr size_t kMostGrowth = 8;
// Copies of the mapped constants that kernels have read.
using AlignedCopies = std::map<const Tensor*, Tensor>;

// Empty if the node is better left alone.
std::vector<Tensor> Evaluate(const Graph& graph, const Node& node, const KernelTable& kernels, AlignedCopies& copies) {
  WeightStore store;
  NodeView view = ViewOfNode(graph, node, kernels, &store);
  size_t input_bytes = 0;
  for (const Tensor* constant : view.constants) input_bytes += constant->byte_size();
  const size_t most_bytes = std::max(kSmallResultBytes, kMostGrowth * input_bytes);
  for (size_t i = 0; i < node.facts.size(); ++i) {
    const Dim bytes = Product(node.facts[i].shape) * static_cast<int64_t>(DTypeSize(node.types[i]));
    if (static_cast<size_t>(bytes.number().value_or(0)) > most_bytes) return {};
  }
  std::vector<Tensor> inputs;
  for (const Tensor*& constant : view.constants) {
    // Elements that the kernel never touches may stay in a mapped file.
    if (IsMapped(*constant) && (!inputs.empty() || !node.op->Has(kView | kReadsShapes))) {
      Tensor& copy = copies[constant];
      if (!copy.has_value()) copy = Aligned(*constant);
      constant = &copy;
    }
    inputs.push_back(*constant);
  }
  std::vector<Tensor> outputs;
  try {
    outputs = KernelChoice(view).RunNested({{}, nullptr, {}, nullptr, nullptr}, std::move(inputs));
    SettleText(outputs);
  } catch (...) {
    SettleText({});
    CheckStop();
    return {};
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].dtype() != node.types[i]) return {};
    if (outputs[i].byte_size() > most_bytes) return {};
  }
  return outputs;
}

// The results of a node whose facts give every element. Else nothing.
std::vector<Tensor> KnownValues(const Node& node) {
  std::vector<Tensor> outputs;
  for (size_t port = 0; port < node.facts.size(); ++port) {
    const Fact& fact = node.facts[port];
    if (fact.values.empty() ||
        !std::ranges::all_of(fact.values, [](const Dim& value) { return value.number().has_value(); }))
      return {};
    Tensor& output = outputs.emplace_back(AllocateTensor(node.types[port], NumbersOf(fact.shape).value_or(Shape())));
    for (int64_t i = 0; i < output.size(); ++i) SetIntAt(output, i, fact.values[i].number().value_or(0));
  }
  return outputs;
}

// A Reshape to the shape that its input has goes. One that keeps all elements, and whose sizes are numbers but for one,
// gets a constant with -1 there, so that the arithmetic for that size goes.
void SettleReshape(Rewriter& rewriter, NodeId id) {
  const Graph& graph = rewriter.graph();
  const Node& node = graph[id];
  const Fact& sizes = graph.FactOf(node.inputs[1]);
  const MaybeDims& result = node.facts[0].shape;
  if (!result || sizes.rank() != 1 || !sizes.HasAllValues()) return;
  if (!AreSame(Product(result), Product(graph.FactOf(node.inputs[0]).shape))) return;
  if (HasDims(graph, node.inputs[0], *result)) return rewriter.Forward(id, node.inputs[0]);
  const Shape numbers = NumbersOf(result).value_or(Shape());
  if (graph.ConstantAt(node.inputs[1]) != nullptr || std::ranges::count(numbers, -1) > 1 ||
      std::ranges::count(numbers, 0) > 0)
    return;
  Node reshape = node;
  const Tensor constant = Tensor::From<int64_t>({numbers.rank()}, {numbers.begin(), numbers.end()});
  reshape.inputs[1] = rewriter.AddConst(node.name + "/shape", constant);
  reshape.attrs.Set("Tshape", Attr::Type(DType::kInt64));
  rewriter.Replace(id, std::move(reshape));
}

bool IsProven(const Graph& graph, const Node& ensure_shape) {
  const PartialShape& wanted = ensure_shape.attrs.GetShape("shape");
  const PartialShape known = NumbersOf(graph.FactOf(ensure_shape.inputs[0]).shape);
  return !wanted ||
         (known && std::ranges::equal(*wanted, *known, [](int64_t a, int64_t b) { return a < 0 || a == b; }));
}

class Folder {
 public:
  Folder(Rewriter& rewriter, const KernelTable& kernels)
      : rewriter_(rewriter),
        graph_(rewriter.graph()),
        kernels_(kernels),
        uses_(graph_.CountUses()),
        learned_(rewriter.size()) {}

  // In one sweep, since each new constant may settle the shapes, and so the constants, that come after it.
  void Run(bool only_scalars) {
    for (NodeId id = 0; id < rewriter_.size(); ++id) {
      const Node& node = graph_[id];
      if (std::ranges::any_of(node.inputs, [this](Edge input) { return learned_[input.node]; })) {
        learned_[id] = rewriter_.UpdateFacts(id);
      }
      // A plug-in's state belongs to a session.
      if (node.stateful || node.inputs.empty() || node.op.is_plugin() || IsStructural(node) ||
          std::ranges::any_of(node.types, IsHandle))
        continue;
      if (node.op == op::kDiagonals) continue;  // Attention reads the vector.
      if (only_scalars && (node.facts.empty() || Product(node.facts[0].shape) != 1)) continue;
      CheckStop();
      const bool is_constant =
          std::ranges::all_of(node.inputs, [this](Edge edge) { return graph_.ConstantAt(edge) != nullptr; });
      std::vector<Tensor> outputs = is_constant ? Evaluate(graph_, node, kernels_, copies_) : KnownValues(node);
      if (!outputs.empty()) {
        Replace(id, std::move(outputs));
      } else if (node.op == op::kReshape) {
        SettleReshape(rewriter_, id);
      } else if (node.op == op::kEnsureShape && IsProven(graph_, node)) {
        rewriter_.Forward(id, node.inputs[0]);
      }
    }
  }

  // Plans share the weights that they compute.
  void Share(WeightStore& store) {
    for (const NodeId id : made_) {
      if (Tensor& value = rewriter_.Edit(id).value; value.has_value()) value = store.Intern(value);
    }
  }

 private:
  void Replace(NodeId id, std::vector<Tensor> outputs) {
    const Node& node = graph_[id];
    std::vector<Node> constants;
    for (size_t port = 0; port < outputs.size(); ++port) {
      constants.push_back(
          ConstNode(port == 0 ? node.name : fmt::format("{}/output_{}", node.name, port), std::move(outputs[port])));
    }
    rewriter_.ReplaceOutputs(id, std::move(constants));
    uses_.resize(graph_.size(), INT_MAX);
    for (int32_t port = 0; port < std::ssize(outputs); ++port) {
      made_.push_back(graph_.Resolve({id, port}).node);
      uses_[made_.back()] = uses_[id];
    }
    learned_[id] = true;
    // What leads up to a derived weight goes at once, so that never all of it is in memory.
    for (const Edge input : node.inputs) {
      const NodeId source = graph_.Resolve(input).node;
      if (!graph_[source].is_const() || --uses_[source] > 0) continue;
      copies_.erase(&graph_[source].value);
      rewriter_.Edit(source).value.Reset();
    }
  }

  Rewriter& rewriter_;
  const Graph& graph_;
  const KernelTable& kernels_;
  std::vector<int> uses_;
  std::vector<bool> learned_;  // Whether more is known of a node's outputs than its readers' facts reflect.
  std::vector<NodeId> made_;
  AlignedCopies copies_;
};

}  // namespace

void FoldConstants(Rewriter& rewriter, const KernelTable& kernels, WeightStore& store) {
  Folder folder(rewriter, kernels);
  folder.Run(/*only_scalars=*/false);
  folder.Share(store);
}

void FoldScalars(Rewriter& rewriter, const KernelTable& kernels) {
  Folder(rewriter, kernels).Run(/*only_scalars=*/true);
}

}  // namespace tfmini
