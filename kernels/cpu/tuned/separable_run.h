#pragma once

#include "kernels/cpu/tuned/depthwise.h"

namespace tfmini::tuned {

struct Pointwise {
  PackedMatrix weights;  // Without data if the block has no such stage.
  Finish finish;
};

// A depthwise convolution of this geometry with the pointwise ones around it, over pieces that stay in the cache.
void RunSeparable(const KernelContext& context, const WindowGeometry& geometry, const Pointwise& expand,
                  const Depthwise& depthwise, const Pointwise& project, const float* input, float* output);

}  // namespace tfmini::tuned
