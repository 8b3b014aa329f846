#pragma once

#include <string>
#include <vector>

#include "registry/ops/op_records.h"
#include "runtime/devices/built_in_kernels.h"

namespace tfmini::test {

// TensorFlow's ops of one input that can be part of a fused chain.
inline std::vector<std::string> ChainedUnaryOps() {
  std::vector<std::string> names = BuiltInKernels().Ops();
  std::erase_if(names,
                [](const std::string& name) { return !OpNamed(name)->Has(kChains) || OpNamed(name)->axes != "x"; });
  return names;
}

}  // namespace tfmini::test
