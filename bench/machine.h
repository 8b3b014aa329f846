#pragma once

#include "bench/options.h"

namespace tfmini::bench {

// Adds the processor, the versions and, if a setting may use one, the GPUs to Google Benchmark's report.
// Throws Error if a setting needs a GPU and there is none.
void DescribeMachine(const std::vector<Setting>& settings);

}  // namespace tfmini::bench
