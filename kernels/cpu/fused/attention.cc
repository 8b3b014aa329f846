// Each task takes a few queries of one head through both products, so their scores never leave the cache.
#include <algorithm>
#include <cmath>

#include "core/threads.h"
#include "kernels/cpu/fused/register.h"
#include "kernels/cpu/math/rows.h"
#include "kernels/cpu/math/vector_math.h"
#include "kernels/cpu/tuned/packed_product.h"
#include "registry/ops/attention_spec.h"

namespace tfmini {
namespace {

using Masking = AttentionLayout::Masking;
using Operand = AttentionLayout::Operand;

constexpr int64_t kQueriesPerTask = 48;
constexpr int64_t kLine = 16;

// The position of the first element of one of an operand's matrices.
int64_t StartOf(const AttentionLayout& layout, const Operand& operand, int64_t matrix) {
  int64_t start = operand.offset;
  for (int axis = 0; matrix != 0; matrix /= layout.batch[axis++]) {
    start += matrix % layout.batch[axis] * operand.batch_steps[axis];
  }
  return start;
}

void CopyScaled(const float* from, int64_t from_step, float scale, float* to, int64_t to_step, int64_t count) {
  if (from_step == 1 && to_step == 1) return VectorMulScalar(from, scale, to, count);
  for (int64_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step] * scale;
}

class Attention : public Kernel {
 public:
  explicit Attention(const NodeView& node) : spec_(node), layout_(spec_.layout()) {}

  const char* Prepare(const KernelContext& context) override {
    if (const char* reason = spec_.Resolve(context)) return reason;
    const bool packs = CanPack(layout_.key, layout_.depth) && CanPack(layout_.value, layout_.width);
    return packs ? nullptr : "the keys or values are scattered";
  }

  void Run(KernelContext& context) override {
    float* output = context.Allocate(0, spec_.output()).data<float>();
    const int64_t rows = std::min(layout_.queries, kQueriesPerTask);
    const int64_t blocks = CeilDiv(layout_.queries, rows);
    const int64_t key_floats = RoundUp(tuned::PackedSize(layout_.depth, layout_.keys), kLine);
    const int64_t value_floats = RoundUp(tuned::PackedSize(layout_.keys, layout_.width), kLine);
    const int64_t score_floats = rows * RoundUp(layout_.keys, kLine);
    const int64_t row_floats = RoundUp(rows * std::max(layout_.depth, layout_.width), kLine);
    const int64_t tasks = layout_.matrices * blocks;
    Tensor scratch = context.Scratch(DType::kFloat32, {std::min<int64_t>(MaxThreads(), tasks),
                                                       key_floats + value_floats + score_floats + row_floats});
    const double cost =
        static_cast<double>(rows * layout_.keys) * (static_cast<double>(layout_.depth + layout_.width) / 16 + 3);
    ParallelFor(tasks, cost, [&](int64_t begin, int64_t end) {
      float* own = scratch.data<float>() + ThreadIndex() * scratch.dim(1);
      Work work{.scores = own + key_floats + value_floats, .rows = own + key_floats + value_floats + score_floats};
      for (int64_t task = begin; task < end; ++task) {
        work.matrix = task / blocks;
        work.first = task % blocks * rows;
        work.count = std::min(rows, layout_.queries - work.first);
        if (task == begin || work.first == 0) PackHead(context, own, own + key_floats, work);
        Attend(context, work, output);
      }
    });
  }

 private:
  struct Work {
    int64_t matrix = 0;
    int64_t first = 0;  // Of the queries.
    int64_t count = 0;
    tuned::PackedMatrix keys;
    tuned::PackedMatrix values;
    float* scores;
    float* rows;  // Holds the scaled queries, and later the results.
  };

  bool CanPack(const Operand& operand, int64_t columns) const {
    return operand.column_step == 1 || columns == 1 || operand.row_step == 1 || layout_.keys == 1;
  }

  const float* MatrixOf(const KernelContext& context, const Operand& operand, int64_t matrix) const {
    return context.input(operand.input).data<float>() + StartOf(layout_, operand, matrix);
  }

  void PackHead(const KernelContext& context, float* keys, float* values, Work& work) const {
    const auto stored = [&](const Operand& operand, int64_t columns) {
      const bool by_rows = operand.column_step == 1 || columns == 1;
      return MatrixRef<float>{MatrixOf(context, operand, work.matrix), by_rows ? operand.row_step : operand.column_step,
                              !by_rows};
    };
    MatrixRef<float> key = stored(layout_.key, layout_.depth);
    key.transposed = !key.transposed;
    work.keys = tuned::Pack(layout_.depth, layout_.keys, key, keys);
    work.values = tuned::Pack(layout_.keys, layout_.width, stored(layout_.value, layout_.width), values);
  }

  void Attend(const KernelContext& context, const Work& work, float* output) const {
    const AttentionLayout& l = layout_;
    const int64_t stride = RoundUp(l.keys, kLine);
    const float* query = MatrixOf(context, l.query, work.matrix) + work.first * l.query.row_step;
    for (int64_t row = 0; row < work.count; ++row) {
      CopyScaled(query + row * l.query.row_step, l.query.column_step, l.score_scale, work.rows + row * l.depth, 1,
                 l.depth);
    }
    tuned::Multiply(work.count, work.rows, l.depth, work.keys, work.scores, stride);

    for (int i = 0; i < l.score_masks; ++i) ApplyMask(context, l.masks[i], work, stride);
    float sums[kQueriesPerTask];
    for (int64_t row = 0; row < work.count; ++row) sums[row] = VectorMax(work.scores + row * stride, l.keys);
    for (int64_t row = 0; row < work.count; ++row) {
      float* scores = work.scores + row * stride;
      sums[row] = VectorExpSum(scores, sums[row], scores, l.keys);
      // A NaN, +inf or nothing but -inf makes each weight NaN. A later mask may still replace those with zeros.
      if (std::isnan(sums[row])) std::fill_n(scores, l.keys, std::exchange(sums[row], 1.0F));
    }
    for (int i = l.score_masks; i < l.mask_count; ++i) ApplyMask(context, l.masks[i], work, stride);

    tuned::Multiply(work.count, work.scores, stride, work.values, work.rows, l.width);
    output += StartOf(l, l.output, work.matrix) + work.first * l.output.row_step;
    for (int64_t row = 0; row < work.count; ++row) {
      CopyScaled(work.rows + row * l.width, 1, l.output_scale / sums[row], output + row * l.output.row_step,
                 l.output.column_step, l.width);
    }
  }

  void ApplyMask(const KernelContext& context, const AttentionLayout::Mask& mask, const Work& work,
                 int64_t stride) const {
    const Tensor& values = context.input(mask.values.input);
    const int64_t step = mask.values.column_step;
    int64_t at = StartOf(layout_, mask.values, work.matrix) + work.first * mask.values.row_step;
    for (int64_t row = 0; row < work.count; ++row, at += mask.values.row_step) {
      float* scores = work.scores + row * stride;
      if (mask.masking >= Masking::kKeep) {
        const bool* flags = values.data<bool>() + at;
        const bool kept = mask.masking == Masking::kKeep;
        for (int64_t i = 0; i < layout_.keys; ++i) scores[i] = flags[i * step] == kept ? scores[i] : mask.otherwise;
        continue;
      }
      const BinaryRows& rows = arithmetic_[static_cast<size_t>(mask.masking)];
      const float* operand = values.data<float>() + at;
      if (step <= 1) {
        (step == 0 ? rows.scalar_b : rows.vectors)(scores, operand, scores, layout_.keys);
      } else {
        for (int64_t i = 0; i < layout_.keys; ++i) rows.vectors(scores + i, operand + i * step, scores + i, 1);
      }
    }
  }

  AttentionSpec spec_;
  const AttentionLayout& layout_;
  // In the order of Masking.
  BinaryRows arithmetic_[4] = {SimdRows(SimdOperator::kAdd), SimdRows(SimdOperator::kSub), SimdRows(SimdOperator::kMul),
                               SimdRows(SimdOperator::kDiv)};
};

}  // namespace

void RegisterAttentionKernels(KernelTable& kernels) { kernels.Add<Attention>("_Attention", {.name = "attention"}); }

}  // namespace tfmini
