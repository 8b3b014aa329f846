#include "kernels/gpu/device/stream.h"

namespace tfmini::gpu {

CudaStream::CudaStream(Device& device, const StreamOptions& options)
    : device_(device), options_(options), stream_(static_cast<cudaStream_t>(options.handle)) {
  const CurrentDevice current(device.ordinal());
  current.Require();
  // A blocking stream follows the default one, where the host may still be writing a feed.
  if (options_.handle == nullptr) Check(cudaStreamCreate(&stream_), "making a CUDA stream");
  parts_.emplace(*this, stream_);
}

CudaStream::~CudaStream() {
  const CurrentDevice current(device_.ordinal());
  cudaStreamSynchronize(stream_);
  parts_.reset();
  if (options_.handle == nullptr) cudaStreamDestroy(stream_);
  cudaGetLastError();
}

void CudaStream::Enter() {
  if (depth_++ > 0) return;
  try {
    current_.emplace(device_.ordinal()).Require();
  } catch (...) {
    Leave();
    throw;
  }
}

void CudaStream::Leave() noexcept {
  if (--depth_ > 0) return;
  parts_->staging.FinishReadingHost();
  current_.reset();
}

Tensor CudaStream::Allocate(DType dtype, const Shape& shape) {
  if (!IsPlainData(dtype)) Fail("a {} tensor cannot be on a GPU", dtype);
  return shape.num_elements() == 0 ? AllocateTensor(dtype, shape) : parts_->pool.Allocate(dtype, shape);
}

void CudaStream::Upload(const void* from, void* to, size_t bytes) {
  const ScopedStream entered(this);
  parts_->staging.Upload(from, to, bytes);
}

void CudaStream::Download(const void* from, void* to, size_t bytes) {
  if (bytes == 0) return Synchronize();
  const ScopedStream entered(this);
  parts_->staging.Download(from, to, bytes);
  faults().ThrowIfReported();
}

void CudaStream::Copy(const void* from, void* to, size_t bytes) {
  if (bytes == 0) return;
  const ScopedStream entered(this);
  Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "copying on the GPU");
}

void CudaStream::Zero(void* data, size_t bytes) {
  if (bytes == 0) return;
  const ScopedStream entered(this);
  Check(cudaMemsetAsync(data, 0, bytes, stream_), "zeroing GPU memory");
}

void CudaStream::Synchronize() {
  const ScopedStream entered(this);
  Check(cudaStreamSynchronize(stream_), "waiting for the GPU");
  faults().ThrowIfReported();
}

}  // namespace tfmini::gpu
