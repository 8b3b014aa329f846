#pragma once

#include <filesystem>

#include "registry/dispatch/gpu_backend.h"

namespace tfmini {

// Loads the GPU module on first use. Throws Error with what was found and what is needed.
GpuBackend& LoadGpuBackend();

// Whether the first GPU can be opened. Asked once for each process.
bool HasUsableGpu();

// Whether the process was forked after the module had started CUDA. No GPU is usable then.
bool WasGpuLostInFork();

// The folder of the program or the shared library that this code is part of.
std::filesystem::path OwnFolder();
// Where a module of this installation lies: in that folder, or in "lib" beside it.
std::filesystem::path InstalledModule(const std::string& file);

}  // namespace tfmini
