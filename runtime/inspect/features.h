#pragma once

#include <vector>

#include "tfmini/model.h"

namespace tfmini {

// As Model::example_features.
std::vector<TensorInfo> ExampleFeatures(const Model::Impl& model);

}  // namespace tfmini
