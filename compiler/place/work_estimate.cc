#include "compiler/place/work_estimate.h"

#include <algorithm>
#include <cmath>

#include "compiler/place/op_roles.h"
#include "core/types.h"
#include "ir/frames.h"
#include "registry/ops/rules.h"

namespace tfmini {
namespace {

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

Cost CostOf(const Graph& graph, const Node& node) {
  std::vector<Fact> outputs = node.facts;
  outputs.resize(node.types.size());
  return node.op->cost(RuleContext(node, graph.InputFacts(node), outputs));
}

// Its state would start anew in another plan. That of the built-in ops lives in the session.
bool KeepsStateInItsKernel(const Node& node) { return node.op.is_plugin() && node.stateful; }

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
    if (is_open) (axis == 0 ? growth.batch : growth.length) *= axis == 0 ? dim : dim / kGuessedDim;
  }
  return growth;
}

}  // namespace

bool IsOneDownloadCheaper(const Graph& graph, Edge tensor, size_t chains) {
  const double bytes =
      GuessElements(graph.FactOf(tensor).shape, 3, 0) * static_cast<double>(DTypeSize(graph.TypeOf(tensor)));
  // The host's work on the tensor takes about as long again as the copy.
  return kGpuRoundTrip + 2 * bytes / kBusByteRate < kGpuRoundTrip * static_cast<double>(chains);
}

WorkEstimate::WorkEstimate(const Graph& graph, const KernelTable& kernels) {
  bool has_heavy_work = false;
  bool can_move = true;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const std::span<const KernelTable::Entry> entries = kernels.Find(graph[id].op);
    const auto is_on_device = [](const KernelTable::Entry& entry) { return entry.traits.on_device; };
    needs_gpu_ |= !entries.empty() && std::ranges::all_of(entries, is_on_device);
    has_heavy_work |= IsHeavy(graph[id]);
    can_move &= !KeepsStateInItsKernel(graph[id]);
  }
  if (needs_gpu_ || !has_heavy_work) return;
  for (const NodeId feed : graph.feeds) {
    const PartialShape& shape = feed_shapes_.emplace_back(graph[feed].attrs.GetShape("shape"));
    depends_on_feeds_ |= can_move && (!shape || std::ranges::any_of(*shape, [](int64_t dim) { return dim < 0; }));
  }
  const Frames frames(graph);
  std::vector<double> light_steps(frames.count());
  std::vector<bool> is_busy(frames.count());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (IsHeavy(node)) {
      products_.push_back(CostOf(graph, node));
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
  const double steps = kGuessedDim * growth.length;
  const double light_steps = light_steps_ + steps * repeated_light_steps_;
  const double speed_up = std::sqrt(threads);
  const auto shared = [speed_up](double alone) { return std::min(alone, alone / speed_up + kCostOfSharing); };
  double cpu = light_steps * shared(kCoreLightStep + kCoreLightRow * growth.batch);
  double gpu = kGpuRoundTrip + kGpuLightStep * light_steps + bytes / kBusByteRate;
  for (const Cost& product : products_) {
    const double rows = product.rows * growth.batch * (product.repeats ? 1 : growth.length);
    const double alone = std::max(rows, kCoreFewestRows) * product.weights / kCoreProductRate;
    const double count = product.repeats ? steps : 1;
    cpu += count * shared(alone);
    gpu += count * (kGpuHeavyStep + std::max(rows, kGpuFewestRows) * product.weights / kGpuProductRate);
  }
  return gpu < cpu;
}

}  // namespace tfmini
