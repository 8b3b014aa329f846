#include "runtime/plugins/nvrtc/driver.h"

#include "runtime/devices/module.h"
#include "runtime/plugins/nvrtc/symbols.h"

namespace tfmini {
namespace {

constexpr int kMajorAttribute = 75;  // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
constexpr int kMinorAttribute = 76;

// The functions are declared here, so that the library builds without CUDA. Each returns 0 for success.
struct Driver {
  Driver() {
    void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr) Fail(ErrorCode::kUnsupported, "no NVIDIA driver was found ({})", dlerror());
    BindSymbol(library, "cuInit", init);
    BindSymbol(library, "cuGetErrorString", error_string);
    BindSymbol(library, "cuDeviceGet", get_device);
    BindSymbol(library, "cuDeviceGetAttribute", get_attribute);
    BindSymbol(library, "cuDevicePrimaryCtxRetain", retain_context);
    BindSymbol(library, "cuDevicePrimaryCtxRelease_v2", release_context);
    BindSymbol(library, "cuCtxPushCurrent_v2", push_context);
    BindSymbol(library, "cuCtxPopCurrent_v2", pop_context);
    BindSymbol(library, "cuModuleLoadData", load_module);
    BindSymbol(library, "cuModuleUnload", unload_module);
    BindSymbol(library, "cuModuleGetFunction", get_function);
    BindSymbol(library, "cuLaunchKernel", launch);
    Check(init(0), "cuInit");
  }

  void Check(int result, std::string_view call) const {
    if (result == 0) return;
    const char* text = nullptr;
    error_string(result, &text);
    Fail(ErrorCode::kInternal, "{} failed with CUDA error {}: {}", call, result, text != nullptr ? text : "unknown");
  }

  int DeviceOf(int ordinal) const {
    int device = 0;
    Check(get_device(&device, ordinal), "cuDeviceGet");
    return device;
  }

  int (*init)(unsigned flags);
  int (*error_string)(int result, const char** text);
  int (*get_device)(int* device, int ordinal);
  int (*get_attribute)(int* value, int attribute, int device);
  int (*retain_context)(void** context, int device);
  int (*release_context)(int device);
  int (*push_context)(void* context);
  int (*pop_context)(void** context);
  int (*load_module)(void** module, const void* image);
  int (*unload_module)(void* module);
  int (*get_function)(void** function, void* module, const char* name);
  int (*launch)(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                unsigned block_z, unsigned shared_bytes, void* stream, void** parameters, void** extra);
};

const Driver& TheDriver() {
  static const Driver driver;
  return driver;
}

class ScopedContext {
 public:
  explicit ScopedContext(void* context) { TheDriver().Check(TheDriver().push_context(context), "cuCtxPushCurrent"); }
  ScopedContext(const ScopedContext&) = delete;
  ScopedContext& operator=(const ScopedContext&) = delete;
  ~ScopedContext() {
    void* popped = nullptr;
    TheDriver().pop_context(&popped);
  }
};

}  // namespace

int DriverMajorVersion() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return 0;
  const auto get_version = reinterpret_cast<int (*)(int*)>(dlsym(library, "cuDriverGetVersion"));
  int version = 0;
  return get_version != nullptr && get_version(&version) == 0 ? version / 1000 : 0;
}

int ArchitectureOf(int ordinal) {
  const Driver& driver = TheDriver();
  int major = 0;
  int minor = 0;
  driver.Check(driver.get_attribute(&major, kMajorAttribute, driver.DeviceOf(ordinal)), "cuDeviceGetAttribute");
  driver.Check(driver.get_attribute(&minor, kMinorAttribute, driver.DeviceOf(ordinal)), "cuDeviceGetAttribute");
  return major * 10 + minor;
}

LoadedKernel::LoadedKernel(int ordinal, const std::string& image, const char* name)
    : device_(TheDriver().DeviceOf(ordinal)) {
  const Driver& driver = TheDriver();
  driver.Check(driver.retain_context(&context_, device_), "cuDevicePrimaryCtxRetain");
  try {
    const ScopedContext current(context_);
    driver.Check(driver.load_module(&module_, image.c_str()), "cuModuleLoadData");
    driver.Check(driver.get_function(&function_, module_, name), "cuModuleGetFunction");
  } catch (...) {
    Unload();
    throw;
  }
}

void LoadedKernel::Unload() noexcept {
  if (WasGpuLostInFork()) return;
  try {
    const ScopedContext current(context_);
    if (module_ != nullptr) TheDriver().unload_module(module_);
  } catch (const Error&) {
    // The process is ending, and the driver has shut down.
  }
  TheDriver().release_context(device_);
}

void LoadedKernel::Launch(unsigned blocks, unsigned threads, void* stream, void** parameters) const {
  const ScopedContext current(context_);
  TheDriver().Check(TheDriver().launch(function_, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, nullptr),
                    "cuLaunchKernel");
}

}  // namespace tfmini
