#pragma once

#include <cuda_runtime_api.h>

namespace tfmini::gpu {

// Makes a card the thread's current one for a while. What is restored is the driver's context and not the runtime's
// device number, since choosing a number would set up a context on a card that nobody uses.
class CurrentDevice {
 public:
  explicit CurrentDevice(int ordinal) noexcept;
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice();

  // Throws Error if the card could not be chosen.
  void Require() const;

 private:
  int ordinal_;
  void* previous_ = nullptr;
  cudaError_t status_;
};

}  // namespace tfmini::gpu
