#pragma once

#include "kernels/gpu/device/stream.h"

namespace tfmini::gpu {

// While it lives, the handles of cuDNN and cuBLAS work on the stream that is being captured.
class RecordedLibraries {
 public:
  // `stream` is recording, and `usual` is where the handles go back to.
  RecordedLibraries(CudaStream& stream, cudaStream_t usual);
  RecordedLibraries(const RecordedLibraries&) = delete;
  RecordedLibraries& operator=(const RecordedLibraries&) = delete;
  ~RecordedLibraries() { Bind(usual_); }

 private:
  bool Bind(cudaStream_t target) noexcept;

  CudaStream& stream_;
  cudaStream_t usual_;
  Tensor workspace_;
};

}  // namespace tfmini::gpu
