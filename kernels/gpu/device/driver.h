#pragma once

#include <cuda.h>
#include <dlfcn.h>

namespace tfmini::gpu {

// Null if the driver lacks it. The module does not link the driver, so that it loads without one.
template <class Function>
Function* DriverFunction(const char* name) {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

}  // namespace tfmini::gpu

// Calls a function of cuda.h by the name of its symbol, which may end in a version.
#define TFMINI_CALL_DRIVER(function, ...)                                                    \
  [&] {                                                                                      \
    static auto* const found = ::tfmini::gpu::DriverFunction<decltype(function)>(#function); \
    return found != nullptr ? found(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED;                 \
  }()
