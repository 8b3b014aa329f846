// The GPUs. Their back end is a module that is loaded on first use, so none of this needs CUDA to be installed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tfmini/export.h"

namespace tfmini {

// How float32 values may be multiplied in convolutions, matmuls and RNNs. Sums are float32 in every case.
enum class Precision {
  kFp32,
  kTf32,  // A GPU may round factors to 10 bits of mantissa.
  kFp16,  // A GPU may round factors, and the tensors between layers, to float16.
  kBf16,  // The same for bfloat16. A CPU with AMX or AVX512-BF16 may round factors too.
};

struct GpuInfo {
  int ordinal = 0;  // The N of "gpu:N".
  std::string name;
  std::string architecture;  // Such as "sm_90".
  int64_t total_bytes = 0;
  int64_t free_bytes = 0;
};

struct DeviceReport {
  std::vector<GpuInfo> gpus;
  std::string problem;  // Why there are none: what was found and what is needed.
  // Versions such as "13.0". Empty where that part was not found.
  std::string driver;
  std::string cuda;
  std::string cudnn;
  std::string cublas;
};

// Does not throw for want of a GPU.
TFMINI_API DeviceReport ListDevices();

}  // namespace tfmini
