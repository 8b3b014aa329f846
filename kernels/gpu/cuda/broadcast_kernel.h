#pragma once

#include "kernels/gpu/cuda/binary.h"
#include "kernels/gpu/cuda/planned_kernel.h"

namespace tfmini::gpu {

class BroadcastKernel : public PlannedKernel {
 protected:
  // For operands that broadcast to `shape_`. False if they have too many axes.
  bool PlanLayout(std::initializer_list<const Shape*> operands);
  // Sets `shape_` too, for inputs 0 and 1.
  bool PlanPair(const KernelContext& context);

  BroadcastLayout layout_{};
};

}  // namespace tfmini::gpu
