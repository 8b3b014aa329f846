#pragma once

#include <vector>

#include "tfmini/tensor.h"

namespace tfmini {

// The variant that holds these values. With none, it is the optional without a value.
Tensor MakeOptional(std::vector<Tensor> values);

}  // namespace tfmini
