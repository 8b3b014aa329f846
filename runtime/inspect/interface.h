// What a model takes and gives. See Model for the contracts.
#pragma once

#include <string>
#include <vector>

#include "compiler/lower/request.h"
#include "tfmini/model.h"

namespace tfmini {

std::vector<TensorInfo> ModelInputs(const Model::Impl& model);
std::vector<TensorInfo> ModelOutputs(const Model::Impl& model);
std::vector<TensorInfo> ModelTensors(const Model::Impl& model);
TensorInfo DescribeTensor(const Model::Impl& model, const std::string& name);

// The request that feeds those of the inputs that have no default.
Request RequestOf(const Model::Impl& model, const std::vector<TensorInfo>& inputs,
                  const std::vector<TensorInfo>& outputs);

}  // namespace tfmini
