// The names that --precision takes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tfmini/tfmini.h"

namespace tfmini::cli {

inline std::vector<std::string> PrecisionNames() { return {"fp32", "tf32", "fp16", "bf16"}; }

// The default for any other name.
inline Precision PrecisionNamed(std::string_view name) {
  if (name == "tf32") return Precision::kTf32;
  if (name == "fp16") return Precision::kFp16;
  if (name == "bf16") return Precision::kBf16;
  return Precision::kFp32;
}

}  // namespace tfmini::cli
