#include "compiler/place/work_estimate.h"

#include <algorithm>
#include <cmath>

#include "compiler/passes/passes.h"
#include "compiler/place/op_roles.h"
#include "compiler/place/origins.h"
#include "core/types.h"
#include "ir/frames.h"
#include "ir/infer.h"
#include "registry/ops/epilogue.h"
#include "registry/ops/recurrent_spec.h"

namespace tfmini {
namespace {

// Guesses for what the graph leaves open: a batch is 1, and any other dimension this.
constexpr double kUnknownDim = 32;

// Rough figures for a server's core and a data centre's card. Times are microseconds, and rates are for one of them.
constexpr double kCoreProductRate = 60e3;
constexpr double kCoreFewestRows = 3;  // With fewer, reading the weights takes the time.
constexpr double kCostOfSharing = 6;
constexpr double kCoreLightStep = 0.3;
constexpr double kCoreLightRow = 0.15;
constexpr double kGpuProductRate = 10e6;
constexpr double kGpuFewestRows = 20;
constexpr double kGpuHeavyStep = 2.5;
constexpr double kGpuLightStep = 1.5;
constexpr double kGpuRoundTrip = 18;
constexpr double kBusByteRate = 11e3;  // Of the feeds, with about as much coming back.

double Elements(const PartialShape& shape, int default_rank, int dropped_at_end) {
  const Shape dims = shape.value_or(FilledShape(default_rank, -1));
  double product = 1;
  for (int axis = 0; axis < dims.rank() - dropped_at_end; ++axis) {
    product *= dims[axis] >= 0 ? static_cast<double>(dims[axis]) : axis == 0 ? 1 : kUnknownDim;
  }
  return product;
}

double LastDim(const PartialShape& shape) {
  return shape && shape->rank() > 0 && shape->end()[-1] >= 0 ? static_cast<double>(shape->end()[-1]) : kUnknownDim;
}

WorkEstimate::Product ProductOf(const Node& node, NodeId id, const std::vector<std::vector<PartialShape>>& shapes) {
  const auto input = [&](size_t i) { return shapes[node.inputs[i].node][node.inputs[i].port]; };
  const std::string_view op = BaseOp(node.op);
  if (op.starts_with("CudnnRNN") || op == kRecurrentOp) {
    const double weights =
        op == kRecurrentOp ? RecurrentSpec::FromAttrs(node.attrs).WeightCount() : Elements(input(3), 1, 0);
    return {std::max(1.0, Elements(input(0), 3, 1) / kUnknownDim), weights, true};
  }
  if (op == "CropAndResize") return {Elements(shapes[id][0], 4, 1), LastDim(shapes[id][0])};
  if (op.starts_with("BatchMatMul")) return {Elements(input(0), 3, 1), LastDim(input(0)) * LastDim(input(1))};
  return {Elements(shapes[id][0], op == "MatMul" ? 2 : 4, 1), Elements(input(1), 2, 0)};
}

// Such as a random op, whose sequence would start anew in another plan.
bool KeepsStateInItsKernel(const Graph& graph, const Node& node) {
  return !IsRepeatable(node) && std::ranges::none_of(node.types, IsHandle) &&
         std::ranges::none_of(graph.InputTypes(node), IsHandle);
}

// How much larger than the guess the feeds are.
struct Growth {
  double batch = 1;
  double length = 1;
};

Growth GrowthOf(const PartialShape& declared, const Shape& given) {
  Growth growth;
  for (int axis = 0; axis < given.rank(); ++axis) {
    const auto dim = static_cast<double>(given[axis]);
    const bool is_open = declared ? axis < declared->rank() && (*declared)[axis] < 0 : axis + 1 < given.rank();
    if (is_open) (axis == 0 ? growth.batch : growth.length) *= axis == 0 ? dim : dim / kUnknownDim;
  }
  return growth;
}

}  // namespace

WorkEstimate::WorkEstimate(const Graph& graph, const KernelTable& kernels) {
  bool has_heavy_work = false;
  bool can_move = true;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const std::span<const KernelTable::Entry> entries = kernels.Find(graph[id].op);
    const auto is_on_device = [](const KernelTable::Entry& entry) { return entry.traits.on_device; };
    needs_gpu_ |= !entries.empty() && std::ranges::all_of(entries, is_on_device);
    has_heavy_work |= IsHeavy(graph[id]);
    can_move &= !KeepsStateInItsKernel(graph, graph[id]);
  }
  if (needs_gpu_ || !has_heavy_work) return;
  for (const NodeId feed : graph.feeds) {
    const PartialShape& shape = feed_shapes_.emplace_back(graph[feed].attrs.GetShape("shape"));
    depends_on_feeds_ |= can_move && (!shape || std::ranges::any_of(*shape, [](int64_t dim) { return dim < 0; }));
  }
  const std::vector<std::vector<PartialShape>> shapes = InferShapes(graph);
  const Frames frames(graph);
  std::vector<double> light_steps(frames.count());
  std::vector<bool> is_busy(frames.count());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (IsHeavy(node)) {
      products_.push_back(ProductOf(node, id, shapes));
      products_.back().repeats |= frames.Of(id) != kRootFrame;
      is_busy[frames.Of(id)] = true;
    } else if (!IsStructural(node) && !FollowsInput(node) && !node.types.empty() && IsFloat(node.types[0])) {
      ++light_steps[frames.Of(id)];
    }
  }
  light_steps_ = light_steps[kRootFrame];
  for (FrameId frame = kRootFrame + 1; frame < frames.count(); ++frame) {
    if (is_busy[frame]) repeated_light_steps_ += light_steps[frame];
  }
}

// The work is taken to grow in proportion to the largest feed.
bool WorkEstimate::FavoursGpu(std::span<const Tensor> feeds, int threads) const {
  if (products_.empty()) return needs_gpu_;
  Growth growth;
  int64_t largest = -1;
  double bytes = 0;
  for (size_t i = 0; i < std::min(feeds.size(), feed_shapes_.size()); ++i) {
    bytes += static_cast<double>(feeds[i].byte_size());
    if (feeds[i].size() <= largest) continue;
    largest = feeds[i].size();
    growth = GrowthOf(feed_shapes_[i], feeds[i].shape());
  }
  const double steps = kUnknownDim * growth.length;
  const double light_steps = light_steps_ + steps * repeated_light_steps_;
  const double speed_up = std::sqrt(threads);
  const auto shared = [speed_up](double alone) { return std::min(alone, alone / speed_up + kCostOfSharing); };
  double cpu = light_steps * shared(kCoreLightStep + kCoreLightRow * growth.batch);
  double gpu = kGpuRoundTrip + kGpuLightStep * light_steps + bytes / kBusByteRate;
  for (const Product& product : products_) {
    const double rows = product.rows * growth.batch * (product.repeats ? 1 : growth.length);
    const double alone = std::max(rows, kCoreFewestRows) * product.weights / kCoreProductRate;
    const double count = product.repeats ? steps : 1;
    cpu += count * shared(alone);
    gpu += count * (kGpuHeavyStep + std::max(rows, kGpuFewestRows) * product.weights / kGpuProductRate);
  }
  return gpu < cpu;
}

}  // namespace tfmini
