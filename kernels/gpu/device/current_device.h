#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace tfmini::gpu {

// Whether the process was forked after the module was loaded. CUDA is of no use then, and what it holds is left as it
// is.
bool IsForkedChild();

// Makes a card the thread's current one for a while. What is restored is the driver's context and not the runtime's
// device number, since choosing a number would set up a context on a card that nobody uses.
// Meanwhile the thread may allocate and wait, although another one is capturing a graph in CUDA's global mode.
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
  CUcontext previous_ = nullptr;
  cudaStreamCaptureMode capture_mode_ = cudaStreamCaptureModeRelaxed;
  cudaError_t status_ = cudaErrorInitializationError;
};

}  // namespace tfmini::gpu
