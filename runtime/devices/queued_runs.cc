#include "runtime/devices/queued_runs.h"

#include <algorithm>
#include <iterator>

#include "core/tensors.h"

namespace tfmini {
namespace {

// The host's memory has been read when a run returns, and borrowed memory is the caller's to look after.
bool IsOwnedOnDevice(const Tensor& tensor) { return tensor.on_device() && !IsBorrowed(tensor); }

}  // namespace

void QueuedRuns::Begin(std::span<const Tensor> feeds) {
  while (!runs_.empty() && runs_.front().end->IsPassed()) runs_.pop_front();
  feeds_.clear();
  std::ranges::copy_if(feeds, std::back_inserter(feeds_), IsOwnedOnDevice);
}

void QueuedRuns::End(Stream& stream, std::span<const Tensor> results) {
  if (feeds_.empty() && std::ranges::none_of(results, IsOwnedOnDevice)) return;
  const std::shared_ptr<const Fence> end = stream.NewFence();
  for (const Tensor& result : results) {
    if (IsOwnedOnDevice(result)) DeviceStorageOf(result)->written = end;
  }
  if (!feeds_.empty()) runs_.push_back({end, std::exchange(feeds_, {})});
}

}  // namespace tfmini
