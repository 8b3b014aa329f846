// The attrs and shape rules of MatMul, BatchMatMulV2 and BatchMatMulV3, for every back end.
#pragma once

#include <cstdint>

#include "registry/kernel.h"

namespace tfmini {

// The sizes of one product: each [m,k] matrix of a times a [k,n] matrix of b, after any transposition.
struct MatMulDims {
  // Which matrix of a, and of b, goes into matrix `index` of the output.
  int64_t MatrixOfA(int64_t index) const;
  int64_t MatrixOfB(int64_t index) const;

  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  Shape batch;    // The output's leading dimensions.
  Shape a_batch;  // The inputs' leading dimensions, padded in front with ones to the rank of `batch`.
  Shape b_batch;
  Shape output;
};

struct MatMulSpec {
  // Reads transpose_a and transpose_b where the node has them, and else adj_x and adj_y.
  static MatMulSpec Parse(const NodeView& node);

  // Throws Error, with both shapes, if they cannot be multiplied.
  MatMulDims Dims(const Shape& a, const Shape& b) const;

  bool transpose_a = false;
  bool transpose_b = false;
  bool batched = false;  // Then inputs may have more than two dimensions, and a transposed one is conjugated too.
  bool any_rank = false;
};

}  // namespace tfmini
