// What a model takes and gives. See Model for the contracts.
#pragma once

#include <string>
#include <vector>

#include "tfmini/model.h"

namespace tfmini {

std::vector<TensorInfo> ModelInputs(const Model::Impl& model);
std::vector<TensorInfo> ModelOutputs(const Model::Impl& model);
TensorInfo DescribeTensor(const Model::Impl& model, const std::string& name);

}  // namespace tfmini
