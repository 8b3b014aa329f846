#pragma once

#include "core/tensors.h"

namespace tfmini {

// The axis of a Split. Throws Error unless `input` divides into `count` equal parts along it.
int EqualSplitAxis(const Tensor& axis, const Tensor& input, int count);

}  // namespace tfmini
