#pragma once

#include <memory>
#include <optional>

#include "core/work.h"
#include "kernels/gpu/device/current_device.h"
#include "kernels/gpu/device/faults.h"
#include "kernels/gpu/device/pool.h"
#include "kernels/gpu/device/recorder.h"
#include "kernels/gpu/device/staging.h"
#include "kernels/gpu/gpu.h"

namespace tfmini::gpu {

class CudaStream final : public Stream {
 public:
  // A library's handle for this stream. The part of the module that wraps the library makes it on first use.
  enum class Library : uint8_t { kCudnn, kCublas, kCublasLt, kCount };
  using LibraryHandle = std::shared_ptr<void>;

  CudaStream(Device& device, const StreamOptions& options);
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;
  ~CudaStream() override;

  static CudaStream& Of(const KernelContext& context) { return *static_cast<CudaStream*>(context.stream()); }

  Device& device() override { return device_; }
  void* handle() override { return is_recording() ? parts_->recorder.NextLaunch() : stream_; }
  void Enter() override;
  void Leave() noexcept override;
  Tensor Allocate(DType dtype, const Shape& shape) override;
  void Send(std::span<const Transfer> transfers) override;
  void FinishUploads() noexcept override { parts_->staging.FinishUploads(); }
  void Copy(const void* from, void* to, size_t bytes) override;
  void Zero(void* data, size_t bytes) override;
  void Synchronize() override;
  std::shared_ptr<const Fence> NewFence() override;
  void Trim() override;
  std::unique_ptr<Recording> Record(FunctionRef<void()> work) override;
  double Time(FunctionRef<void()> work) override;

  // For a kernel that drops something which recorded work may refer to, such as a library's plan.
  void OutdateRecordings() { parts_->recorder.Outdate(); }
  bool is_recording() const { return parts_->recorder.is_recording(); }
  Precision precision() const { return options_.precision; }
  // Whether algorithms must be chosen without timing them.
  bool deterministic() const { return options_.deterministic; }
  Faults& faults() { return parts_->faults; }
  LibraryHandle& library(Library which) { return parts_->libraries[static_cast<size_t>(which)]; }

 private:
  // What must be destroyed while the card is current, and before the stream.
  struct Parts {
    Parts(Stream& owner, cudaStream_t stream)
        : pool(owner, stream), staging(stream), recorder(owner, stream, staging), faults(stream) {}
    Pool pool;
    Staging staging;
    Recorder recorder;
    Faults faults;
    Event started{cudaEventDefault};
    Event finished{cudaEventDefault};
    LibraryHandle libraries[static_cast<size_t>(Library::kCount)];
  };

  Device& device_;
  StreamOptions options_;
  cudaStream_t stream_;
  int depth_ = 0;  // Of calls to Enter.
  std::optional<CurrentDevice> current_;
  std::optional<ScopedWork> work_;  // Gives the module the limits of the call, and its reasons to stop.
  std::unique_ptr<Parts> parts_;
};

}  // namespace tfmini::gpu
