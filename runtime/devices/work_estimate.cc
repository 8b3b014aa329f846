#include <algorithm>

#include "registry/epilogue.h"
#include "registry/shape_inference.h"
#include "runtime/devices/op_roles.h"
#include "runtime/devices/placement.h"
#include "runtime/plan/frames.h"

namespace tfmini {
namespace {

// About what two cores multiply in the time that a run spends on reaching a GPU and coming back.
constexpr double kFewestProducts = 5e7;
// A step inside a loop is launched anew in each iteration, so it must pay by itself.
constexpr double kFewestProductsInLoop = 4e6;
// Guesses for what the graph leaves open: a batch is 1, and any other dimension this.
constexpr double kUnknownDim = 32;

double Product(const PartialShape& shape, int default_rank, int dropped_at_end) {
  const Shape dims = shape.value_or(FilledShape(default_rank, -1));
  double product = 1;
  for (int axis = 0; axis < dims.rank() - dropped_at_end; ++axis) {
    product *= dims[axis] >= 0 ? static_cast<double>(dims[axis]) : axis == 0 ? 1 : kUnknownDim;
  }
  return product;
}

double Products(const Node& node, NodeId id, const std::vector<std::vector<PartialShape>>& shapes) {
  const auto input = [&](size_t i) { return shapes[node.inputs[i].node][node.inputs[i].port]; };
  const std::string_view op = BaseOp(node.op);
  if (op.starts_with("CudnnRNN")) return Product(input(3), 1, 0) * std::max(kUnknownDim, Product(input(0), 3, 1));
  if (op == "CropAndResize") return Product(shapes[id][0], 4, 0);
  if (op.starts_with("BatchMatMul")) {
    const PartialShape b = input(1);
    return Product(input(0), 3, 0) * (b && b->rank() > 0 ? std::max(1.0, static_cast<double>(b->end()[-1])) : 1);
  }
  return Product(input(1), 2, 0) * Product(shapes[id][0], op == "MatMul" ? 2 : 4, 1);
}

}  // namespace

bool WantsGpu(const Graph& graph, const KernelTable& kernels) {
  std::vector<NodeId> heavy;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const std::span<const KernelTable::Entry> entries = kernels.Find(graph[id].op);
    const auto is_on_device = [](const KernelTable::Entry& entry) { return entry.traits.on_device; };
    if (!entries.empty() && std::ranges::all_of(entries, is_on_device)) return true;
    if (IsHeavy(graph[id])) heavy.push_back(id);
  }
  if (heavy.empty()) return false;
  const std::vector<std::vector<PartialShape>> shapes = InferShapes(graph);
  const Frames frames(graph);
  double total = 0;
  for (const NodeId id : heavy) {
    const double products = Products(graph[id], id, shapes);
    if (frames.Of(id) == kRootFrame) {
      total += products;
    } else if (products >= kFewestProductsInLoop) {
      total += products * kUnknownDim;
    }
  }
  return total >= kFewestProducts;
}

}  // namespace tfmini
