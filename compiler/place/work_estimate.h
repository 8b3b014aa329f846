// How `auto` chooses between the CPU and a GPU. It times nothing, so equal feeds always get the same device.
#pragma once

#include <span>
#include <vector>

#include "ir/graph.h"
#include "registry/dispatch/kernel_table.h"

namespace tfmini {

class WorkEstimate {
 public:
  WorkEstimate() = default;
  // The graph must be pruned, and not be placed yet.
  WorkEstimate(const Graph& graph, const KernelTable& kernels);

  // Whether a GPU is likely to be quicker than this many threads. Without feeds, it guesses what the graph leaves open.
  bool FavoursGpu(std::span<const Tensor> feeds, int threads) const;

  // False if one device must serve all runs, or if no feed can change the answer.
  bool depends_on_feeds() const { return depends_on_feeds_; }
  // Whether some node has no kernel for the CPU.
  bool needs_gpu() const { return needs_gpu_; }

 private:
  std::vector<Cost> products_;
  std::vector<PartialShape> feed_shapes_;
  double light_steps_ = 0;
  double repeated_light_steps_ = 0;
  bool needs_gpu_ = false;
  bool depends_on_feeds_ = false;
};

// For light chains of work on a tensor, each of which ends in a wait for the GPU: whether it is quicker to copy the
// tensor to the host and do them all there.
bool IsOneDownloadCheaper(const Graph& graph, Edge tensor, size_t chains);

}  // namespace tfmini
