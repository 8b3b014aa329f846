// The module's entry point.
#include <cstring>
#include <map>
#include <mutex>

#include "kernels/gpu/device/card.h"
#include "kernels/gpu/device/survey.h"
#include "kernels/gpu/gpu.h"
#include "kernels/gpu/host.h"
#include "registry/dispatch/gpu_backend.h"

namespace tfmini::gpu {
namespace {

class CudaBackend final : public GpuBackend {
 public:
  CudaBackend() {
    RegisterProductKernels(kernels_);
    RegisterSlidingKernels(kernels_);
    RegisterRecurrentKernels(kernels_);
    RegisterCudnnKernels(kernels_);
    RegisterCublasKernels(kernels_);
    RegisterCublasHalfProduct(kernels_);
    RegisterEinsumKernel(kernels_);
    RegisterFftKernels(kernels_);
    RegisterCudaKernels(kernels_);
  }

  DeviceReport List() override {
    DeviceReport report = survey_;
    for (GpuInfo& card : report.gpus) card.free_bytes = FreeBytes(card);
    return report;
  }

  Device& Open(int ordinal) override {
    const std::scoped_lock lock(mutex_);
    if (const auto open = cards_.find(ordinal); open != cards_.end()) return open->second;
    const std::vector<GpuInfo>& gpus = survey_.gpus;
    if (gpus.empty()) Fail(ErrorCode::kUnsupported, "{}", survey_.problem);
    if (ordinal < 0 || ordinal >= std::ssize(gpus)) {
      std::string found;
      for (const GpuInfo& card : gpus) {
        found += fmt::format("{}gpu:{} ({})", found.empty() ? "" : ", ", card.ordinal, card.name);
      }
      Fail(ErrorCode::kUnsupported, "there is no gpu:{}; this machine has {}", ordinal, found);
    }
    RequireUsable(gpus[ordinal]);
    return cards_.try_emplace(ordinal, ordinal).first->second;
  }

  const KernelTable& kernels() override { return kernels_; }

 private:
  const DeviceReport survey_ = Survey();
  KernelTable kernels_;
  std::mutex mutex_;
  std::map<int, Card> cards_;
};

}  // namespace
}  // namespace tfmini::gpu

extern "C" __attribute__((visibility("default"))) tfmini::GpuBackend* tfmini_gpu_backend(const char* version,
                                                                                         const tfmini::GpuHost* host) {
  if (version == nullptr || std::strcmp(version, TFMINI_VERSION) != 0) return nullptr;
  tfmini::gpu::host = host;
  // Never destroyed, since the host's static tensors may refer to its cards.
  static auto* const backend = new tfmini::gpu::CudaBackend;
  return backend;
}
