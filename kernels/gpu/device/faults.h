#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "kernels/gpu/cuda/launch.h"
#include "kernels/gpu/device/memory.h"

namespace tfmini::gpu {

// What one stream's kernels find wrong with their data.
class Faults {
 public:
  explicit Faults(cudaStream_t stream) : stream_(stream) {}

  // The same label and message always give the same sink.
  FaultSink SinkFor(const std::string& label, const char* message);

  // The stream must be idle. Throws Error for the first fault since the last call.
  void ThrowIfReported();

 private:
  struct Site {
    std::string label;
    std::string message;
  };

  FaultRecord* record() const { return static_cast<FaultRecord*>(record_.get()); }
  void Clear();

  cudaStream_t stream_;
  PinnedMemory record_;
  DeviceMemory claim_;
  std::vector<Site> sites_;  // A site's id is its index plus one.
  std::unordered_multimap<std::string, int32_t> ids_;
};

}  // namespace tfmini::gpu
