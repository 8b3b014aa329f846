// Matrix algebra on whole tensors.
#pragma once

#include "registry/ops/matmul_spec.h"

namespace tfmini {

// The complex conjugate. A real tensor comes back as it is.
Tensor Conjugated(const Tensor& x);

// The product as type `dtype`, for any numeric types. It transposes as `spec` says, but never conjugates.
Tensor MatrixProduct(const MatMulSpec& spec, const Tensor& a, const Tensor& b, DType dtype, Arena* arena);

}  // namespace tfmini
