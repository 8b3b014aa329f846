#pragma once

#include <string>

#include "tfmini/tensor.h"

namespace tfmini::cli {

// A few lines: the type, the shape, the range and the first values.
std::string TensorText(const std::string& name, const Tensor& tensor);

}  // namespace tfmini::cli
