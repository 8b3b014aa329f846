// What the GPU module gives the library. The two are built together, so this is no stable interface.
#pragma once

#include "core/device.h"
#include "registry/dispatch/kernel_table.h"

namespace tfmini {

class Work;

// The module has its own copy of core/, so it reaches the library's pool and thread-local state through these.
struct GpuHost {
  void (*parallel_for)(int64_t count, double cost, FunctionRef<void(int64_t begin, int64_t end)> body);
  Work* (*current_work)();
};

// Safe for threads.
class GpuBackend {
 public:
  virtual ~GpuBackend() = default;
  virtual DeviceReport List() = 0;
  // Throws Error with what was found and what is needed.
  virtual Device& Open(int ordinal) = 0;
  // Making one of these kernels, which placement does to see whether it declines, must be cheap and must not touch the
  // device. The work belongs in Prepare and Run.
  virtual const KernelTable& kernels() = 0;
};

// The module exports `extern "C" GpuBackend* tfmini_gpu_backend(const char* version, const GpuHost* host)`. It
// returns null unless `version` is the one that it was built for. The module is never unloaded.
inline constexpr char kGpuModuleFile[] = "libtfmini_gpu.so";
inline constexpr char kGpuEntryPoint[] = "tfmini_gpu_backend";

inline constexpr char kLostInFork[] =
    "CUDA does not work in a process that was forked after its parent had started it; fork first, or use spawn";

}  // namespace tfmini
