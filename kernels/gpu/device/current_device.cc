#include "kernels/gpu/device/current_device.h"

#include <dlfcn.h>
#include <pthread.h>

#include "kernels/gpu/gpu.h"
#include "registry/gpu_backend.h"

namespace tfmini::gpu {
namespace {

// The module does not link the driver, so that it loads without one.
struct Driver {
  Driver() {
    void* library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (library == nullptr) return;
    get_context = reinterpret_cast<decltype(get_context)>(dlsym(library, "cuCtxGetCurrent"));
    set_context = reinterpret_cast<decltype(set_context)>(dlsym(library, "cuCtxSetCurrent"));
  }

  int (*get_context)(void**) = nullptr;
  int (*set_context)(void*) = nullptr;
};

const Driver& TheDriver() {
  static const Driver driver;
  return driver;
}

bool is_forked_child = false;
[[maybe_unused]] const int kWatchesForks = pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });

}  // namespace

bool IsForkedChild() { return is_forked_child; }

CurrentDevice::CurrentDevice(int ordinal) noexcept : ordinal_(ordinal) {
  if (is_forked_child) return;
  if (TheDriver().get_context != nullptr) TheDriver().get_context(&previous_);
  cudaThreadExchangeStreamCaptureMode(&capture_mode_);
  status_ = cudaSetDevice(ordinal);
}

CurrentDevice::~CurrentDevice() {
  if (is_forked_child) return;
  cudaThreadExchangeStreamCaptureMode(&capture_mode_);
  if (TheDriver().set_context != nullptr) TheDriver().set_context(previous_);
}

void CurrentDevice::Require() const {
  if (is_forked_child) Fail(ErrorCode::kUnsupported, "gpu:{} is not usable: {}", ordinal_, kLostInFork);
  if (status_ != cudaSuccess) Check(status_, fmt::format("choosing gpu:{}", ordinal_));
}

}  // namespace tfmini::gpu
