#pragma once

#include "registry/kernel.h"

namespace tfmini {

// A kernel that declines no inputs, so no slower one is made behind it.
class FinalKernel : public Kernel {
 public:
  const char* Prepare(const KernelContext& /*context*/) final { return nullptr; }
};

}  // namespace tfmini
