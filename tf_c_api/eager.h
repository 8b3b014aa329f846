#pragma once

#include "tensorflow/c/eager/c_api.h"
#include "tf_c_api/node_builder.h"
#include "tf_c_api/tensor.h"

struct TFE_TensorHandle {
  TF_Tensor tensor;
};

struct TFE_Op : tfmini::c_api::NodeBuilder {
  TFE_Context* context = nullptr;
  std::vector<TFE_TensorHandle> inputs;
};
