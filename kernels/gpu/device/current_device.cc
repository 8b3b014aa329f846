#include "kernels/gpu/device/current_device.h"

#include <pthread.h>

#include "kernels/gpu/device/driver.h"
#include "kernels/gpu/gpu.h"
#include "registry/dispatch/gpu_backend.h"

namespace tfmini::gpu {
namespace {

bool is_forked_child = false;
[[maybe_unused]] const int kWatchesForks = pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });

}  // namespace

bool IsForkedChild() { return is_forked_child; }

CurrentDevice::CurrentDevice(int ordinal) noexcept : ordinal_(ordinal) {
  if (is_forked_child) return;
  TFMINI_CALL_DRIVER(cuCtxGetCurrent, &previous_);
  cudaThreadExchangeStreamCaptureMode(&capture_mode_);
  status_ = cudaSetDevice(ordinal);
}

CurrentDevice::~CurrentDevice() {
  if (is_forked_child) return;
  cudaThreadExchangeStreamCaptureMode(&capture_mode_);
  TFMINI_CALL_DRIVER(cuCtxSetCurrent, previous_);
}

void CurrentDevice::Require() const {
  if (is_forked_child) Fail(ErrorCode::kUnsupported, "gpu:{} is not usable: {}", ordinal_, kLostInFork);
  if (status_ != cudaSuccess) Check(status_, fmt::format("choosing gpu:{}", ordinal_));
}

}  // namespace tfmini::gpu
