#include "kernels/cpu/fused/attention_masks.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/cpu/math/rows.h"
#include "kernels/cpu/tuned/packed_product.h"

namespace tfmini {
namespace {

using Masking = AttentionLayout::Masking;
using tuned::Span;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
// A mask that puts or adds less than this is meant to hide.
constexpr float kHiding = -1000;

}  // namespace

int64_t StartOf(const AttentionLayout& layout, const AttentionLayout::Operand& operand, int64_t matrix) {
  int64_t start = operand.offset;
  for (int axis = 0; matrix != 0; matrix /= layout.batch[axis++]) {
    start += matrix % layout.batch[axis] * operand.batch_steps[axis];
  }
  return start;
}

MaskBlock::MaskBlock(const KernelContext& context, const AttentionLayout& layout, int64_t matrix, Span queries)
    : layout_(layout) {
  for (int i = 0; i < layout.mask_count; ++i) {
    const AttentionLayout::Operand& values = layout.masks[i].values;
    masks_[i] = {layout.masks[i], context.input(values.input).raw_data(), values.row_step == 0 ? 1 : queries.size()};
    masks_[i].values.offset = StartOf(layout, values, matrix) + queries.begin * values.row_step;
  }
}

// It judges by the first and the last query, which see the extremes of a band.
Span MaskBlock::KeysShownBy(const Mask& mask) const {
  constexpr int64_t kUnit = tuned::PackedMatrix::kRowUnit;
  Span shown = {0, layout_.keys};
  const bool may_hide = mask.is_selection() ? mask.otherwise < kHiding : mask.masking == Masking::kAdd;
  if (!may_hide || mask.values.column_step != 1) return shown;
  const auto hides = [&](int64_t begin, int64_t end) {
    return std::ranges::all_of(std::array{int64_t{0}, mask.rows - 1}, [&](int64_t row) {
      return mask.is_selection() ? std::memchr(mask.flags(row) + begin, mask.kept() ? 1 : 0, end - begin) == nullptr
                                 : Greatest(mask.floats(row) + begin, 1, 0, end - begin, false) < kHiding;
    });
  };
  for (int64_t last = (shown.end - 1) / kUnit * kUnit; last >= 0 && hides(last, shown.end); last -= kUnit)
    shown.end = last;
  while (shown.size() > kUnit && hides(shown.begin, shown.begin + kUnit)) shown.begin += kUnit;
  return shown;
}

Span MaskBlock::LikelyKeys() const {
  Span keys = {0, layout_.keys};
  for (const Mask& mask : std::span(masks_, layout_.score_masks)) {
    const Span shown = KeysShownBy(mask);
    keys = {std::max(keys.begin, shown.begin), std::min(keys.end, shown.end)};
  }
  return keys.size() > 0 ? keys : Span{0, layout_.keys};
}

float MaskBlock::Ceiling(Span keys, float plain) const {
  if (keys.size() == 0) return -std::numeric_limits<float>::infinity();
  float ceiling = plain;
  for (int i = 0; i < layout_.mask_count; ++i) {
    const Mask& mask = masks_[i];
    const int64_t step = mask.values.column_step;
    if (step != 0 && step != 1) return kNan;
    const int64_t count = step == 0 ? 1 : keys.size();
    const bool is_late = i >= layout_.score_masks;
    if (!mask.is_selection()) {
      const float greatest =
          Greatest(mask.floats(0) + keys.begin * step, mask.rows, mask.values.row_step, count, is_late);
      if (is_late ? !std::isfinite(greatest) : mask.masking != Masking::kAdd) return kNan;
      if (!is_late) ceiling += greatest;
    } else if (!is_late) {
      int64_t row = 0;
      while (row < mask.rows && std::memchr(mask.flags(row) + keys.begin * step, mask.kept() ? 1 : 0, count) == nullptr)
        ++row;
      if (row == mask.rows || std::isnan(mask.otherwise) || ceiling < mask.otherwise) ceiling = mask.otherwise;
    }
  }
  return ceiling;
}

void MaskBlock::Apply(int begin, int end, const ScoreRows& scores, int64_t first_key) const {
  // In the order of Masking.
  constexpr SimdOperator kArithmetic[] = {SimdOperator::kAdd, SimdOperator::kSub, SimdOperator::kMul,
                                          SimdOperator::kDiv};
  for (const Mask& mask : std::span(masks_ + begin, masks_ + end)) {
    const int64_t step = mask.values.column_step;
    if (mask.is_selection() && step == 1) {
      SelectScores(scores, mask.flags(0) + first_key, mask.values.row_step, mask.kept(), mask.otherwise);
      continue;
    }
    const BinaryRows rows =
        mask.is_selection() ? BinaryRows() : SimdRows(kArithmetic[static_cast<size_t>(mask.masking)]);
    for (int64_t row = 0; row < scores.rows; ++row) {
      float* const x = scores.data + row * scores.stride;
      if (mask.is_selection()) {
        const bool* const flags = mask.flags(row) + first_key * step;
        for (int64_t i = 0; i < scores.keys; ++i) x[i] = flags[i * step] == mask.kept() ? x[i] : mask.otherwise;
        continue;
      }
      const float* const operand = mask.floats(row) + first_key * step;
      if (step == 0 || step == 1) {
        (step == 0 ? rows.scalar_b : rows.vectors)(x, operand, x, scores.keys);
      } else {
        for (int64_t i = 0; i < scores.keys; ++i) rows.vectors(x + i, operand + i * step, x + i, 1);
      }
    }
  }
}

}  // namespace tfmini
