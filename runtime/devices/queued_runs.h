#pragma once

#include <deque>
#include <span>
#include <vector>

#include "core/device.h"

namespace tfmini {

// The runs of one session that returned before the card had done their work. It must outlive their stream.
class QueuedRuns {
 public:
  // Before a run: holds its feeds, and lets go of those that have been read.
  void Begin(std::span<const Tensor> feeds);
  // Once it is queued: tells its results what to wait for.
  void End(Stream& stream, std::span<const Tensor> results);

 private:
  struct Run {
    std::shared_ptr<const Fence> end;
    std::vector<Tensor> feeds;
  };

  std::deque<Run> runs_;
  std::vector<Tensor> feeds_;  // Of the run that has begun.
};

}  // namespace tfmini
