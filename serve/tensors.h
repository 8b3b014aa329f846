// Tensors as gRPC's messages have them.
#pragma once

#include "serve/caller.h"
#include "serve/errors.h"
#include "tfmini/tensor.h"

namespace tfmini::serve {

// May borrow the message's memory. Throws.
Tensor FromProto(const pb::TensorProto& proto, Charge& charge);

// In the field for its type, unless `as_content`.
void ToProto(const Tensor& tensor, bool as_content, pb::TensorProto& proto);
void ToProto(const PartialShape& shape, pb::TensorShapeProto& proto);

}  // namespace tfmini::serve
