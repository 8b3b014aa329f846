#pragma once

#include <vector>

#include "tfmini/tensor.h"

namespace tfmini::bench {

// The largest difference within any output, as a share of that output's largest finite expected value. It is infinite
// if shapes, strings, NaNs or infinities differ.
double RelativeError(const std::vector<Tensor>& outputs, const std::vector<Tensor>& expected);

}  // namespace tfmini::bench
