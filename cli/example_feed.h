#pragma once

#include <string>
#include <vector>

#include "tfmini/tfmini.h"

namespace tfmini::cli {

// A serialised tf.Example for each line that is not blank, and holds a JSON object of features. Those in `features` get
// the model's type; the others, that of their values. Throws Error, naming the line.
Tensor ExamplesOf(const Tensor& lines, const std::vector<TensorInfo>& features, std::vector<std::string>& warnings);

}  // namespace tfmini::cli
