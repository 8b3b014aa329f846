#pragma once

#include "registry/dispatch/gpu_backend.h"

namespace tfmini::gpu {

// Set when the module is loaded.
inline const GpuHost* host = nullptr;

}  // namespace tfmini::gpu
