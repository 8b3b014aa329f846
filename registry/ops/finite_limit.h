#pragma once

#include "tfmini/tensor.h"

namespace tfmini {

// A scalar with the largest or the lowest finite value of a real type.
Tensor FiniteLimit(DType dtype, bool largest);

}  // namespace tfmini
