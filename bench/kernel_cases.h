// Graphs of one op, at sizes that real models have.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/models/models.h"

namespace tfmini::bench {

struct KernelCase {
  std::string name;
  std::function<SeededModel()> build;
  // By the direct algorithm. It is 0 for an op that memory limits, which is measured in the bytes of its inputs and
  // outputs.
  double flops = 0;
};

std::vector<KernelCase> KernelCases();

}  // namespace tfmini::bench
