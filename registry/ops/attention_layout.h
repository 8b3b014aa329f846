// One attention, as sizes and strides. CUDA sources may include this.
#pragma once

#include <cstdint>

namespace tfmini {

struct AttentionLayout {
  static constexpr int kMostBatchAxes = 4;
  static constexpr int kMostMasks = 4;

  // A batch of matrices within one of the node's inputs, or within its output. Distances count elements.
  struct Operand {
    int input;
    int64_t offset;
    int64_t batch_steps[kMostBatchAxes];
    int64_t row_step;
    int64_t column_step;
  };

  // What a mask does to a score. The last two take bools, and put `otherwise` where it is false, or true.
  enum class Masking : uint8_t { kAdd, kSubtract, kMultiply, kDivide, kKeep, kDrop };

  struct Mask {
    Masking masking;
    float otherwise;
    Operand values;  // [queries, keys]
  };

  int64_t batch[kMostBatchAxes];  // Innermost first, and padded with ones.
  int64_t matrices;               // Their product.
  int64_t queries;
  int64_t keys;
  int64_t depth;
  int64_t width;

  Operand query;   // [queries, depth]
  Operand key;     // [keys, depth]
  Operand value;   // [keys, width]
  Operand output;  // [queries, width]
  float score_scale;
  float output_scale;

  // The first `score_masks` come before the softmax. The others come after it, and only multiply or put zeros.
  Mask masks[kMostMasks];
  int score_masks;
  int mask_count;
};

}  // namespace tfmini
