#include "runtime/plugins/nvrtc/compiler.h"

#include <algorithm>
#include <memory>

#include "runtime/devices/module.h"
#include "runtime/plugins/nvrtc/disk_cache.h"
#include "runtime/plugins/nvrtc/driver.h"
#include "runtime/plugins/nvrtc/places.h"
#include "runtime/plugins/nvrtc/symbols.h"

namespace tfmini {
namespace {

void* OpenNvrtc() {
  const int driver_major = DriverMajorVersion();
  for (const std::string& place : NvrtcPlaces(driver_major, OwnFolder())) {
    if (void* library = dlopen(place.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  }
  Fail(ErrorCode::kUnsupported,
       "a CUDA source needs NVRTC of CUDA {}, which was not found ({}); TFMINI_NVRTC can name its file",
       driver_major == 12 ? "12, like the driver" : "12 or 13", dlerror());
}

// The functions are declared here, so that the library builds without CUDA. Each returns 0 for success.
struct Nvrtc {
  Nvrtc() {
    void* library = OpenNvrtc();
    BindSymbol(library, "nvrtcGetErrorString", error_string);
    BindSymbol(library, "nvrtcCreateProgram", create);
    BindSymbol(library, "nvrtcDestroyProgram", destroy);
    BindSymbol(library, "nvrtcCompileProgram", compile);
    for (const auto& [product, name] : {std::pair(&log, "ProgramLog"), {&cubin, "CUBIN"}, {&ptx, "PTX"}}) {
      BindSymbol(library, fmt::format("nvrtcGet{}Size", name).c_str(), product->size);
      BindSymbol(library, fmt::format("nvrtcGet{}", name).c_str(), product->get);
    }

    int (*get_version)(int*, int*) = nullptr;
    int (*count_architectures)(int*) = nullptr;
    int (*list_architectures)(int*) = nullptr;
    BindSymbol(library, "nvrtcVersion", get_version);
    BindSymbol(library, "nvrtcGetNumSupportedArchs", count_architectures);
    BindSymbol(library, "nvrtcGetSupportedArchs", list_architectures);
    int major = 0;
    int minor = 0;
    int count = 0;
    Check(get_version(&major, &minor));
    Check(count_architectures(&count));
    architectures.resize(count);
    Check(list_architectures(architectures.data()));
    version = fmt::format("{}.{}", major, minor);

    Dl_info info{};
    std::error_code ignored;
    if (dladdr(reinterpret_cast<void*>(create), &info) != 0) file = std::filesystem::canonical(info.dli_fname, ignored);
  }

  void Check(int result) const {
    if (result != 0) Fail(ErrorCode::kInternal, "NVRTC failed: {}", error_string(result));
  }

  struct Product {
    int (*size)(void* program, size_t* size);
    int (*get)(void* program, char* bytes);
  };

  std::string Read(const Product& product, void* program) const {
    size_t size = 0;
    Check(product.size(program, &size));
    std::string bytes(size, '\0');
    if (size != 0) Check(product.get(program, bytes.data()));
    return bytes;
  }

  const char* (*error_string)(int result);
  int (*create)(void** program, const char* source, const char* name, int headers, const char* const* texts,
                const char* const* names);
  int (*destroy)(void** program);
  int (*compile)(void* program, int count, const char* const* options);
  Product log, cubin, ptx;
  std::vector<int> architectures;
  std::string version;
  std::filesystem::path file;
};

std::string Compile(const Nvrtc& nvrtc, const std::string& unit, const std::string& path,
                    const std::vector<std::string>& options, bool to_cubin) {
  void* program = nullptr;
  nvrtc.Check(nvrtc.create(&program, unit.c_str(), path.c_str(), 0, nullptr, nullptr));
  const std::unique_ptr<void*, int (*)(void**)> destroy_at_end(&program, nvrtc.destroy);
  std::vector<const char*> words;
  for (const std::string& option : options) words.push_back(option.c_str());
  if (const int result = nvrtc.compile(program, static_cast<int>(words.size()), words.data())) {
    std::string log = nvrtc.Read(nvrtc.log, program);
    log.erase(log.find_last_not_of(std::string_view("\n\0", 2)) + 1);
    Fail("'{}' does not compile:\n{}", path, log.empty() ? nvrtc.error_string(result) : log);
  }
  return nvrtc.Read(to_cubin ? nvrtc.cubin : nvrtc.ptx, program);
}

// The cache's key cannot cover such files. CUDA's own headers change only with NVRTC.
bool MayReadUserHeaders(std::string_view unit, const std::vector<std::string>& options) {
  for (size_t at = 0; (at = unit.find("include", at)) != std::string_view::npos;) {
    const size_t before = unit.find_last_not_of(" \t", at - 1);
    at = std::min(unit.find_first_not_of(" \t", at + std::size("include") - 1), unit.size());
    if (before == std::string_view::npos || unit[before] != '#') continue;
    const std::string_view name = unit.substr(at);
    if (!name.starts_with('<') || name.starts_with("</") || name.starts_with("<.")) return true;
  }
  return std::ranges::any_of(options, [](std::string_view option) {
    return option.starts_with("-I") || option.find("include") != std::string_view::npos;
  });
}

}  // namespace

CudaImage CompileCuda(const std::string& unit, const std::string& path, std::vector<std::string> options,
                      int architecture, const std::filesystem::path& cache) {
  static const Nvrtc nvrtc;
  int target = 0;
  for (const int known : nvrtc.architectures) target = known <= architecture ? std::max(target, known) : target;
  if (target == 0) {
    Fail(ErrorCode::kUnsupported, "NVRTC {} cannot compile for sm_{}; TFMINI_NVRTC can name an older one",
         nvrtc.version, architecture);
  }
  const bool cached = !cache.empty() && !MayReadUserHeaders(unit, options);
  const bool to_cubin = target == architecture;
  options.push_back(fmt::format("--gpu-architecture={}_{}", to_cubin ? "sm" : "compute", target));
  if (const std::string headers = CudaHeadersFor(nvrtc.file); !headers.empty()) {
    options.push_back("--include-path=" + headers);
  }

  std::string key = fmt::format("NVRTC {} {}\n", nvrtc.version, nvrtc.file.string());
  for (const std::string& option : options) key += option + '\n';
  key += unit;
  if (cached) {
    if (std::optional<std::string> bytes = ReadCacheEntry(cache, key)) return {std::move(*bytes), true};
  }
  CudaImage image{Compile(nvrtc, unit, path, options, to_cubin)};
  if (cached) WriteCacheEntry(cache, key, image.bytes);
  return image;
}

}  // namespace tfmini
