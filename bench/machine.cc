#include "bench/machine.h"

#include <benchmark/benchmark.h>
#include <dlfcn.h>
#include <hwy/targets.h>
#include <sys/utsname.h>

#include <algorithm>
#include <fstream>

#include "core/errors.h"

namespace tfmini::bench {
namespace {

using benchmark::AddCustomContext;

std::string ProcessorName() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unknown";
}

// oneDNN is optional, so it is looked for among the loaded libraries. Its version starts with three ints.
std::string OneDnnVersion() {
  const auto version = reinterpret_cast<const int* (*)()>(dlsym(RTLD_DEFAULT, "dnnl_version"));
  return version == nullptr ? "none" : fmt::format("{}.{}.{}", version()[0], version()[1], version()[2]);
}

void DescribeGpus(bool is_needed) {
  const DeviceReport report = ListDevices();
  if (report.gpus.empty()) {
    if (is_needed) Fail(ErrorCode::kUnsupported, "there is no usable GPU: {}", report.problem);
    return;
  }
  for (const GpuInfo& gpu : report.gpus) {
    AddCustomContext(fmt::format("gpu:{}", gpu.ordinal),
                     fmt::format("{}, {}, {} MiB", gpu.name, gpu.architecture, gpu.total_bytes >> 20));
  }
  AddCustomContext("cuda_driver", report.driver);
  AddCustomContext("cuda", report.cuda);
  AddCustomContext("cudnn", report.cudnn);
  AddCustomContext("cublas", report.cublas);
}

}  // namespace

void DescribeMachine(const std::vector<Setting>& settings) {
  utsname system{};
  uname(&system);
  AddCustomContext("system", fmt::format("{} {} {}", system.sysname, system.release, system.machine));
  AddCustomContext("processor", ProcessorName());
  AddCustomContext("simd", hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()));
  AddCustomContext("tfmini", Version());
  AddCustomContext("tfmini_build_type", TFMINI_BUILD_TYPE);
  AddCustomContext("compiler", __VERSION__);
  AddCustomContext("onednn", OneDnnVersion());
  if (std::ranges::any_of(settings, [](const Setting& setting) { return setting.device != "cpu"; })) {
    DescribeGpus(
        std::ranges::any_of(settings, [](const Setting& setting) { return setting.device.starts_with("gpu"); }));
  }
}

}  // namespace tfmini::bench
