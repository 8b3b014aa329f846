#pragma once

#include "registry/ops/attention_layout.h"

namespace tfmini::gpu {

// One of an attention's matrices, such as a head of one item.
class AttentionPlace {
 public:
  __device__ AttentionPlace(const AttentionLayout& layout, uint32_t matrix) {
#pragma unroll
    for (int axis = 0; axis < AttentionLayout::kMostBatchAxes; ++axis) {
      const auto size = static_cast<uint32_t>(layout.batch[axis]);
      batch_[axis] = matrix == 0 ? 0 : matrix % size;
      if (matrix != 0) matrix /= size;
    }
  }

  __device__ uint32_t StartOf(const AttentionLayout::Operand& operand) const {
    auto start = static_cast<uint32_t>(operand.offset);
#pragma unroll
    for (int axis = 0; axis < AttentionLayout::kMostBatchAxes; ++axis) {
      start += batch_[axis] * static_cast<uint32_t>(operand.batch_steps[axis]);
    }
    return start;
  }

 private:
  uint32_t batch_[AttentionLayout::kMostBatchAxes];
};

// Whether each of an operand's rows consists of aligned vectors of so many elements.
inline bool HasVectors(const AttentionLayout::Operand& operand, int64_t columns, int elements) {
  int64_t distances = operand.offset | operand.row_step | columns;
  for (const int64_t step : operand.batch_steps) distances |= step;
  return operand.column_step == 1 && distances % elements == 0;
}

}  // namespace tfmini::gpu
