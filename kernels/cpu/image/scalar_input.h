#pragma once

#include "registry/kernel.h"

namespace tfmini {

// A float32 input of rank 0. Errors call it `what`.
inline float FloatInput(const KernelContext& context, int input, std::string_view what) {
  RequireRank(context.input(input), 0, what);
  return *context.input(input).data<float>();
}

}  // namespace tfmini
