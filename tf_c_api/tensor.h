#pragma once

#include <memory>

#include "tf_c_api/status.h"
#include "tfmini/tensor.h"

// Copies share their elements.
struct TF_Tensor {
  TF_DataType dtype = TF_FLOAT;
  tfmini::Shape shape;
  std::shared_ptr<void> data;  // For strings, an array of TF_TString.
  size_t bytes = 0;
};

namespace tfmini::c_api {

// Borrows the elements, unless they are strings. Throws if they are fewer than the shape says.
Tensor ToFeed(const TF_Tensor* tensor);
TF_Tensor FromResult(Tensor result);

pb::TensorProto ToProto(const TF_Tensor* tensor);
TF_Tensor FromProto(const pb::TensorProto& proto);

// A negative rank is an unknown one.
pb::TensorShape ShapeProto(const int64_t* dims, int rank);

}  // namespace tfmini::c_api
