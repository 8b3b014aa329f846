#include "kernels/gpu/device/stream.h"

#include <tuple>

#include "kernels/gpu/device/fence.h"
#include "kernels/gpu/device/libraries.h"
#include "kernels/gpu/device/pause.h"
#include "kernels/gpu/host.h"

namespace tfmini::gpu {

CudaStream::CudaStream(Device& device, const StreamOptions& options)
    : device_(device), options_(options), stream_(static_cast<cudaStream_t>(options.handle)) {
  const CurrentDevice current(device.ordinal());
  current.Require();
  // A blocking stream follows the default one, where the host may still be writing a feed.
  if (options_.handle == nullptr) Check(cudaStreamCreate(&stream_), "making a CUDA stream");
  parts_ = std::make_unique<Parts>(*this, stream_);
}

CudaStream::~CudaStream() {
  if (IsForkedChild()) {
    std::ignore = parts_.release();
    return;
  }
  const CurrentDevice current(device_.ordinal());
  cudaStreamSynchronize(stream_);
  parts_.reset();
  if (options_.handle == nullptr) cudaStreamDestroy(stream_);
  cudaGetLastError();
}

void CudaStream::Enter() {
  if (depth_++ > 0) return;
  work_.emplace(host->current_work());
  parts_->recorder.StartWatching();
  try {
    current_.emplace(device_.ordinal()).Require();
  } catch (...) {
    Leave();
    throw;
  }
}

void CudaStream::Leave() noexcept {
  if (--depth_ > 0) return;
  FinishUploads();
  parts_->recorder.StopWatching();
  current_.reset();
  work_.reset();
}

Tensor CudaStream::Allocate(DType dtype, const Shape& shape) {
  if (!IsPlainData(dtype)) Fail("a {} tensor cannot be on a GPU", dtype);
  if (shape.num_elements() == 0) return AllocateTensor(dtype, shape);
  if (is_recording()) return parts_->recorder.Allocate(dtype, shape);
  try {
    return parts_->pool.Allocate(dtype, shape);
  } catch (const Error& error) {
    const ScopedStream entered(this);
    if (error.code() != ErrorCode::kResourceExhausted || !parts_->recorder.GiveBack()) throw;
    return parts_->pool.Allocate(dtype, shape);
  }
}

void CudaStream::Send(std::span<const Transfer> transfers) {
  if (is_recording()) return parts_->recorder.Send(transfers);
  const ScopedStream entered(this);
  parts_->recorder.NoteSent();
  if (parts_->staging.Send(transfers)) faults().ThrowIfReported();
}

void CudaStream::Copy(const void* from, void* to, size_t bytes) {
  if (bytes == 0) return;
  const Transfer transfer{Transfer::Way::kWithin, from, to, bytes};
  if (is_recording()) return Send({&transfer, 1});
  const ScopedStream entered(this);
  Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "copying on the GPU");
}

void CudaStream::Zero(void* data, size_t bytes) {
  if (bytes == 0) return;
  const ScopedStream entered(this);
  Check(cudaMemsetAsync(data, 0, bytes, static_cast<cudaStream_t>(handle())), "zeroing GPU memory");
}

void CudaStream::Synchronize() {
  if (is_recording()) Recorder::RefuseToWait();
  const ScopedStream entered(this);
  Check(cudaStreamSynchronize(stream_), "waiting for the GPU");
  faults().ThrowIfReported();
}

std::shared_ptr<const Fence> CudaStream::NewFence() {
  const ScopedStream entered(this);
  return gpu::NewFence(device_.ordinal(), stream_);
}

void CudaStream::Trim() {
  const ScopedStream entered(this);
  parts_->recorder.NoteSent();
  parts_->recorder.GiveBack();
  parts_->pool.Trim();
}

std::unique_ptr<Recording> CudaStream::Record(FunctionRef<void()> work) {
  const ScopedStream entered(this);
  RecordedLibraries libraries(*this, stream_);
  return parts_->recorder.Record([&] {
    libraries.Start();
    work();
  });
}

// The card pauses while the host queues the work, so that the time is not the host's.
double CudaStream::Time(FunctionRef<void()> work) {
  constexpr unsigned kPauseMicroseconds = 40;
  const ScopedStream entered(this);
  Check(LaunchPause(stream_, kPauseMicroseconds), "launching a pause");
  parts_->started.Record(stream_);
  work();
  parts_->finished.Record(stream_);
  Synchronize();
  float milliseconds = 0;
  Check(cudaEventElapsedTime(&milliseconds, parts_->started.get(), parts_->finished.get()), "timing a step");
  return 1000.0 * milliseconds;
}

}  // namespace tfmini::gpu
