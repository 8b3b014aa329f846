// What the fused cells and their gradients share.
#pragma once

#include "core/tensors.h"
#include "kernels/cpu/math/gemm.h"

namespace tfmini {

inline const float* DataOfShape(const Tensor& tensor, const Shape& shape, std::string_view what) {
  if (tensor.shape() != shape) Fail("{} has shape {}, but must have {}", what, tensor.shape(), shape);
  return tensor.data<float>();
}

// y[rows, columns] += a[rows, depth] * b[depth, columns], where any size may be 0.
inline void AddProduct(int64_t rows, int64_t columns, int64_t depth, MatrixRef<float> a, MatrixRef<float> b, float* y) {
  if (rows > 0 && columns > 0 && depth > 0) Gemm<float>(rows, columns, depth, a, b, y, columns, true);
}

}  // namespace tfmini
