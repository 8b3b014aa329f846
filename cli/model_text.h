#pragma once

#include <string>

#include "tfmini/report.h"

namespace tfmini::cli {

// What --inspect prints.
std::string ModelText(const ModelReport& model);

std::string TensorsText(const std::vector<TensorInfo>& tensors);

}  // namespace tfmini::cli
