#pragma once

#include "kernels/gpu/device/stream.h"

namespace tfmini::gpu {

// Lends the handles of cuDNN and cuBLAS to the stream that is being captured. It must outlast the capture, since they
// cannot be moved off a stream whose capture has been spoiled.
class RecordedLibraries {
 public:
  // `usual` is where the handles go back to.
  RecordedLibraries(CudaStream& stream, cudaStream_t usual) : stream_(stream), usual_(usual) {}
  RecordedLibraries(const RecordedLibraries&) = delete;
  RecordedLibraries& operator=(const RecordedLibraries&) = delete;
  ~RecordedLibraries() { Bind(usual_); }

  // The stream is recording.
  void Start();

 private:
  bool Bind(cudaStream_t target) noexcept;

  CudaStream& stream_;
  cudaStream_t usual_;
  Tensor workspace_;
};

}  // namespace tfmini::gpu
