// Each function registers the rows of one --suite. `options` must outlive their run.
#pragma once

#include "bench/options.h"

namespace tfmini::bench {

void AddModelSuite(const Options& options);
void AddGpuSuite(const Options& options);
void AddKernelSuite(const Options& options);
void AddScalingSuite(const Options& options);

}  // namespace tfmini::bench
