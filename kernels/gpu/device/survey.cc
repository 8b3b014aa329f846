#include "kernels/gpu/device/survey.h"

#include <cublasLt.h>
#include <cudnn.h>
#include <dlfcn.h>
#include <unistd.h>

#include "kernels/gpu/device/current_device.h"
#include "kernels/gpu/device/probe.h"
#include "kernels/gpu/gpu.h"

namespace tfmini::gpu {
namespace {

constexpr int kCudaMajor = CUDART_VERSION / 1000;
constexpr int kOldestDriverRelease = kCudaMajor == 12 ? 525 : 580;

std::string CudaVersion(int number) { return fmt::format("{}.{}", number / 1000, number % 1000 / 10); }

std::string LibraryVersion(size_t number) {
  return fmt::format("{}.{}.{}", number / 10000, number / 100 % 100, number % 100);
}

// cuDNN loads its parts on first use, and ends the process if one is missing. It looks beside itself too.
std::string MissingCudnnPart() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&cudnnGetVersion), &library);
  const std::string path = library.dli_fname != nullptr ? library.dli_fname : "";
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  for (const char* part :
       {"graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled"}) {
    const std::string name = fmt::format("libcudnn_{}.so.{}", part, CUDNN_MAJOR);
    if (access((folder + name).c_str(), R_OK) == 0 || dlopen(name.c_str(), RTLD_LAZY) != nullptr) continue;
    return fmt::format("{} was found, but not its part {}; a whole cuDNN {} is needed", path, name, CUDNN_MAJOR);
  }
  return {};
}

// These fill in their part of the report, and return what is wrong with it.
std::string SurveyCudnn(DeviceReport& report) {
  if (std::string missing = MissingCudnnPart(); !missing.empty()) return missing;
  const size_t version = cudnnGetVersion();
  // Before cuDNN 9 the major version counted thousands.
  report.cudnn = LibraryVersion(version < 10000 ? version / 1000 * 10000 + version % 1000 : version);
  if (version / 10000 != CUDNN_MAJOR) {
    return fmt::format("cuDNN {} was found, but cuDNN {} is needed", report.cudnn, CUDNN_MAJOR);
  }
  return {};
}

std::string SurveyDriver(DeviceReport& report) {
  int version = 0;
  if (cudaDriverGetVersion(&version) != cudaSuccess || version == 0) {
    return fmt::format("no NVIDIA driver was found (libcuda.so.1); one for CUDA {} is needed, of release {} or later",
                       kCudaMajor, kOldestDriverRelease);
  }
  report.driver = CudaVersion(version);
  if (version / 1000 < kCudaMajor) {
    return fmt::format("the NVIDIA driver supports CUDA {}, but one for CUDA {} is needed, of release {} or later",
                       report.driver, kCudaMajor, kOldestDriverRelease);
  }
  return {};
}

std::string SurveyCards(DeviceReport& report) {
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  for (int ordinal = 0; status == cudaSuccess && ordinal < count; ++ordinal) {
    cudaDeviceProp card{};
    status = cudaGetDeviceProperties(&card, ordinal);
    if (status != cudaSuccess) break;
    report.gpus.push_back({ordinal, card.name, fmt::format("sm_{}{}", card.major, card.minor),
                           static_cast<int64_t>(card.totalGlobalMem)});
  }
  if (!report.gpus.empty()) return {};
  return fmt::format("the NVIDIA driver for CUDA {} offers no GPU: {} ({}); CUDA_VISIBLE_DEVICES can hide cards",
                     report.driver, cudaGetErrorString(status), cudaGetErrorName(status));
}

}  // namespace

DeviceReport Survey() {
  DeviceReport report;
  report.cuda = CudaVersion(CUDART_VERSION);
  report.cublas = LibraryVersion(cublasLtGetVersion());
  const std::string cudnn_problem = SurveyCudnn(report);
  report.problem = SurveyDriver(report);
  if (report.problem.empty()) report.problem = cudnn_problem;
  if (report.problem.empty()) report.problem = SurveyCards(report);
  cudaGetLastError();
  return report;
}

int64_t FreeBytes(const GpuInfo& card) {
  const CurrentDevice current(card.ordinal);
  int ordinal = -1;
  size_t free = 0;
  size_t total = 0;
  if (cudaGetDevice(&ordinal) == cudaSuccess && ordinal == card.ordinal) cudaMemGetInfo(&free, &total);
  cudaGetLastError();
  return static_cast<int64_t>(free);
}

void RequireUsable(const GpuInfo& card) {
  const CurrentDevice current(card.ordinal);
  current.Require();
  const cudaError_t status = ProbeDeviceCode();
  if (status == cudaSuccess) return;
  if (status == cudaErrorMemoryAllocation) Check(status, fmt::format("loading code onto gpu:{}", card.ordinal));
  cudaGetLastError();
  std::string built;
  for (const int* number = BuiltArchitectures(); *number != 0; ++number) {
    built += fmt::format("{}sm_{}", built.empty() ? "" : ", ", *number / 10);
  }
  Fail(ErrorCode::kUnsupported,
       "gpu:{} ({}) is {}, but the GPU module has code for {}: {}; CMAKE_CUDA_ARCHITECTURES chooses what is built",
       card.ordinal, card.name, card.architecture, built, cudaGetErrorString(status));
}

}  // namespace tfmini::gpu
