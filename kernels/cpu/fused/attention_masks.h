#pragma once

#include "kernels/cpu/fused/attention_rows.h"
#include "kernels/cpu/tuned/pieces.h"
#include "registry/kernel.h"
#include "registry/ops/attention_layout.h"

namespace tfmini {

// The position of the first element of one of an operand's matrices.
int64_t StartOf(const AttentionLayout& layout, const AttentionLayout::Operand& operand, int64_t matrix);

// An attention's masks, for some queries of one head.
class MaskBlock {
 public:
  MaskBlock(const KernelContext& context, const AttentionLayout& layout, int64_t matrix, tuned::Span queries);

  // The keys outside this range look hidden from all the queries. Ceiling tells whether they are.
  tuned::Span LikelyKeys() const;
  // What no masked score of these keys exceeds, if no plain one exceeds `plain`. NaN if that cannot be told, or if a
  // mask after the softmax would not leave a weight of 0 as it is.
  float Ceiling(tuned::Span keys, float plain) const;

  // Masks [begin, end), to the scores of the keys from `first_key` on.
  void Apply(int begin, int end, const ScoreRows& scores, int64_t first_key) const;

 private:
  struct Mask : AttentionLayout::Mask {
    bool is_selection() const { return masking >= AttentionLayout::Masking::kKeep; }
    bool kept() const { return masking == AttentionLayout::Masking::kKeep; }
    const bool* flags(int64_t row) const {
      return static_cast<const bool*>(data) + values.offset + row * values.row_step;
    }
    const float* floats(int64_t row) const {
      return static_cast<const float*>(data) + values.offset + row * values.row_step;
    }

    const void* data;
    int64_t rows;  // That differ.
  };

  tuned::Span KeysShownBy(const Mask& mask) const;

  const AttentionLayout& layout_;
  Mask masks_[AttentionLayout::kMostMasks];
};

}  // namespace tfmini
