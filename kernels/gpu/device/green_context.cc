#include "kernels/gpu/device/green_context.h"

#include <map>
#include <mutex>

#include "kernels/gpu/device/driver.h"

namespace tfmini::gpu {
namespace {

CUcontext NewGreenContext([[maybe_unused]] int ordinal) {
#if CUDA_VERSION >= 12040
  CUdevice device = 0;
  CUdevResource multiprocessors = {};
  CUdevResourceDesc resources = nullptr;
  CUgreenCtx green = nullptr;
  CUcontext context = nullptr;
  if (TFMINI_CALL_DRIVER(cuDeviceGet, &device, ordinal) == CUDA_SUCCESS &&
      TFMINI_CALL_DRIVER(cuDeviceGetDevResource, device, &multiprocessors, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS &&
      TFMINI_CALL_DRIVER(cuDevResourceGenerateDesc, &resources, &multiprocessors, 1) == CUDA_SUCCESS &&
      TFMINI_CALL_DRIVER(cuGreenCtxCreate, &green, resources, device, CU_GREEN_CTX_DEFAULT_STREAM) == CUDA_SUCCESS &&
      TFMINI_CALL_DRIVER(cuCtxFromGreenCtx, &context, green) == CUDA_SUCCESS) {
    return context;
  }
#endif
  return nullptr;
}

// Null if there is none. It lasts as long as the process.
CUcontext GreenContextOf(int ordinal) {
  static std::mutex mutex;
  static std::map<int, CUcontext> contexts;
  const std::scoped_lock lock(mutex);
  CUcontext& context = contexts[ordinal];
  if (context == nullptr) context = NewGreenContext(ordinal);
  return context;
}

}  // namespace

InGreenContext::InGreenContext(int ordinal) {
  CUcontext context = GreenContextOf(ordinal);
  is_pushed_ = context != nullptr && TFMINI_CALL_DRIVER(cuCtxPushCurrent_v2, context) == CUDA_SUCCESS;
}

InGreenContext::~InGreenContext() {
  if (is_pushed_) TFMINI_CALL_DRIVER(cuCtxPopCurrent_v2, nullptr);
}

}  // namespace tfmini::gpu
