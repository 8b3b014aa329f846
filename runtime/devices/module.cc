#include "runtime/devices/module.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <cstdlib>

#include "core/errors.h"
#include "core/threads.h"
#include "core/work.h"
#include "tfmini/tfmini.h"

namespace tfmini {
namespace {

struct Module {
  GpuBackend* backend = nullptr;
  std::string problem;
};

bool was_lost_in_fork = false;

std::filesystem::path ModulePath() {
  if (const char* chosen = secure_getenv("TFMINI_GPU_MODULE")) return chosen;
  return InstalledModule(kGpuModuleFile);
}

Module Load() {
  const std::filesystem::path path = ModulePath();
  if (std::error_code ignored; !exists(path, ignored)) {
    return {.problem = fmt::format("the GPU module '{}' is not there; it is built where CUDA 12 or 13 and cuDNN 9 are "
                                   "installed, and TFMINI_GPU_MODULE can name another place",
                                   path.string())};
  }
  // Looked for first, because the module's libraries take long to load.
  if (dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) == nullptr) {
    return {.problem =
                fmt::format("no NVIDIA driver was found ({}); a GPU needs one that supports CUDA 12 or 13", dlerror())};
  }
  pthread_atfork(nullptr, nullptr, [] { was_lost_in_fork = true; });
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return {.problem = fmt::format(
                "the GPU module '{}' does not load ({}); it needs the CUDA runtime, cuBLAS, cuFFT and cuDNN 9 "
                "on the library path",
                path.string(), dlerror())};
  }
  const auto entry = reinterpret_cast<GpuBackend* (*)(const char*, const GpuHost*)>(dlsym(library, kGpuEntryPoint));
  static constexpr GpuHost kHost = {ParallelFor, Work::Current};
  GpuBackend* backend = entry != nullptr ? entry(Version(), &kHost) : nullptr;
  if (backend == nullptr) {
    return {.problem = fmt::format("'{}' is not the GPU module of tfmini {}", path.string(), Version())};
  }
  return {.backend = backend};
}

const Module& TheModule() {
  if (was_lost_in_fork) {
    static const Module lost = {.problem = kLostInFork};
    return lost;
  }
  static const Module module = Load();
  return module;
}

}  // namespace

GpuBackend& LoadGpuBackend() {
  if (TheModule().backend == nullptr) Fail(ErrorCode::kUnsupported, "{}", TheModule().problem);
  return *TheModule().backend;
}

bool HasUsableGpu() {
  if (was_lost_in_fork) return false;
  static const bool usable = [] {
    try {
      LoadGpuBackend().Open(0);
      return true;
    } catch (const Error&) {
      return false;
    }
  }();
  return usable;
}

bool WasGpuLostInFork() { return was_lost_in_fork; }

std::filesystem::path OwnFolder() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&OwnFolder), &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const bool is_program = object == nullptr || *object->l_name == '\0';
  std::error_code ignored;
  return std::filesystem::canonical(is_program ? "/proc/self/exe" : object->l_name, ignored).parent_path();
}

std::filesystem::path InstalledModule(const std::string& file) {
  const std::filesystem::path folder = OwnFolder();
  const std::filesystem::path installed = folder.parent_path() / "lib" / file;
  std::error_code ignored;
  return !exists(folder / file, ignored) && exists(installed, ignored) ? installed : folder / file;
}

DeviceReport ListDevices() {
  return TheModule().backend != nullptr ? TheModule().backend->List() : DeviceReport{.problem = TheModule().problem};
}

}  // namespace tfmini
