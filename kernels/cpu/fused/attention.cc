// Each task takes a few queries of one head through both products, so their scores never leave the cache. It leaves out
// the keys at either end whose weights are provably 0.
#include <algorithm>
#include <cmath>
#include <optional>

#include "core/threads.h"
#include "kernels/cpu/fused/attention_masks.h"
#include "kernels/cpu/fused/register.h"
#include "kernels/cpu/math/vector_math.h"
#include "kernels/cpu/tuned/flush.h"
#include "kernels/cpu/tuned/packed_product.h"
#include "kernels/cpu/tuned/thread_memory.h"
#include "registry/ops/attention_spec.h"
#include "registry/ops/epilogue.h"

namespace tfmini {
namespace {

using Operand = AttentionLayout::Operand;
using tuned::Span;

constexpr int64_t kMostQueries = 64;  // Of a task.
constexpr int64_t kLine = 16;
// A score that is so much less than its row's peak has a weight of 0 in float32.
constexpr float kVanishing = 105;

void CopyScaled(const float* from, int64_t from_step, float scale, float* to, int64_t to_step, int64_t count) {
  if (from_step == 1 && to_step == 1) return VectorMulScalar(from, scale, to, count);
  for (int64_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step] * scale;
}

// One thread's memory, and the head that it has packed there.
class Worker {
 public:
  static int64_t Floats(const AttentionLayout& layout, DType type) { return Worker::Sizes(layout, type).total; }

  Worker(const KernelContext& context, const AttentionLayout& layout, DType type, float* memory)
      : context_(context), layout_(layout), type_(type), sizes_(layout, type), memory_(memory) {}

  void Attend(int64_t matrix, Span queries, float* output) {
    const AttentionLayout& l = layout_;
    if (matrix != matrix_) PackHead(matrix);
    const int64_t count = queries.size();
    float* const rows = memory_ + sizes_.rows_at;  // The scaled queries, and later the results.
    const float* const query = MatrixOf(l.query) + queries.begin * l.query.row_step;
    for (int64_t row = 0; row < count; ++row) {
      CopyScaled(query + row * l.query.row_step, l.query.column_step, l.score_scale, rows + row * l.depth, 1, l.depth);
    }
    const MaskBlock masks(context_, l, matrix, queries);
    ScoreRows scores = {memory_ + sizes_.scores_at, sizes_.score_stride, count};
    float peaks[kMostQueries];
    float sums[kMostQueries];
    Span keys = masks.LikelyKeys();
    const auto weigh = [&] {
      scores.keys = keys.size();
      tuned::Multiply(count, rows, l.depth, keys_.Columns(keys.begin, RoundUp(keys.size(), kLine * 2)), scores.data,
                      scores.stride);
      masks.Apply(0, l.score_masks, scores, keys.begin);
      Exponentiate(scores, peaks, sums);
    };
    weigh();
    if (keys.size() < l.keys && !MayLeaveOutOthers(masks, keys, rows, {peaks, sums, count})) {
      keys = {0, l.keys};
      weigh();
    }
    for (int64_t row = 0; row < count; ++row) {
      // That makes each weight NaN. A later mask may still replace those with zeros.
      if (std::isnan(sums[row])) std::fill_n(scores.data + row * scores.stride, l.keys, std::exchange(sums[row], 1.0F));
    }
    masks.Apply(l.score_masks, l.mask_count, scores, keys.begin);
    tuned::Multiply(count, scores.data, scores.stride, values_.Rows(keys.begin, keys.size()), rows, values_.n);
    output += StartOf(l, l.output, matrix) + queries.begin * l.output.row_step;
    for (int64_t row = 0; row < count; ++row) {
      CopyScaled(rows + row * values_.n, 1, l.output_scale / sums[row], output + row * l.output.row_step,
                 l.output.column_step, l.width);
    }
  }

 private:
  struct Sizes {
    Sizes(const AttentionLayout& l, DType type)
        : score_stride((CeilDiv(l.keys, kLine) | 1) * kLine),
          values_at(RoundUp(tuned::PackedSize(l.depth, l.keys, type), kLine)),
          scores_at(values_at + RoundUp(tuned::PackedSize(l.keys, l.width, type), kLine)),
          rows_at(scores_at + std::min(l.queries, kMostQueries) * score_stride),
          total(rows_at + std::min(l.queries, kMostQueries) * RoundUp(std::max(l.depth, l.width), kLine)) {}

    int64_t score_stride;
    int64_t values_at;
    int64_t scores_at;
    int64_t rows_at;
    int64_t total;
  };
  struct Weighed {
    const float* peaks;
    const float* sums;
    int64_t count;
  };
  struct Magnitudes {
    float key;
    float value;
  };

  const float* MatrixOf(const Operand& operand) const {
    return context_.input(operand.input).data<float>() + StartOf(layout_, operand, matrix_);
  }

  MatrixRef<float> Stored(const Operand& operand, int64_t columns) const {
    const bool by_rows = operand.column_step == 1 || columns == 1;
    return {MatrixOf(operand), by_rows ? operand.row_step : operand.column_step, !by_rows};
  }

  void PackHead(int64_t matrix) {
    matrix_ = matrix;
    magnitudes_.reset();
    MatrixRef<float> key = Stored(layout_.key, layout_.depth);
    key.transposed = !key.transposed;
    keys_ = tuned::Pack(layout_.depth, layout_.keys, key, memory_, nullptr, type_);
    values_ = tuned::Pack(layout_.keys, layout_.width, Stored(layout_.value, layout_.width), memory_ + sizes_.values_at,
                          nullptr, type_);
    // With the zeros that pad them, no product has a ragged end.
    for (tuned::PackedMatrix* packed : {&keys_, &values_}) packed->n = RoundUp(packed->n, tuned::VectorWidth());
  }

  float MagnitudeOf(const Operand& operand, int64_t columns) const {
    const MatrixRef<float> x = Stored(operand, columns);
    return Greatest(x.data, x.transposed ? columns : layout_.keys, x.stride, x.transposed ? layout_.keys : columns,
                    true);
  }

  // Whether the other keys have a weight of 0 for each query, and values that this turns into 0.
  bool MayLeaveOutOthers(const MaskBlock& masks, Span keys, const float* queries, const Weighed& weighed) {
    const AttentionLayout& l = layout_;
    if (!magnitudes_) magnitudes_ = {MagnitudeOf(l.key, l.depth), MagnitudeOf(l.value, l.width)};
    if (!std::isfinite(2 * magnitudes_->value)) return false;
    const float plain =
        1.02F * static_cast<float>(l.depth) * magnitudes_->key * Greatest(queries, 1, 0, weighed.count * l.depth, true);
    for (const Span others : {Span{0, keys.begin}, Span{keys.end, l.keys}}) {
      const float ceiling = masks.Ceiling(others, plain);
      for (int64_t row = 0; row < weighed.count; ++row) {
        if (std::isnan(weighed.sums[row]) || !(weighed.peaks[row] - ceiling > kVanishing)) return false;
      }
    }
    return true;
  }

  const KernelContext& context_;
  const AttentionLayout& layout_;
  DType type_;
  Sizes sizes_;
  float* memory_;

  int64_t matrix_ = -1;
  tuned::PackedMatrix keys_;
  tuned::PackedMatrix values_;
  std::optional<Magnitudes> magnitudes_;
};

class Attention : public Kernel {
 public:
  explicit Attention(const NodeView& node)
      : spec_(node),
        layout_(spec_.layout()),
        takes_bfloat16_(TakesBFloat16(node)),
        type_(tuned::FactorType(takes_bfloat16_)) {}

  const char* Prepare(const KernelContext& context) override {
    if (const char* reason = spec_.Resolve(context)) return reason;
    const bool packs = CanPack(layout_.key, layout_.depth) && CanPack(layout_.value, layout_.width);
    return packs ? nullptr : "the keys or values are scattered";
  }

  void Run(KernelContext& context) override {
    float* output = context.Allocate(0, spec_.output()).data<float>();
    const int64_t most = type_ == DType::kFloat32 ? 42 : kMostQueries;  // A whole number of tiles.
    const int64_t blocks = CeilDiv(layout_.queries, most);
    const int64_t rows = type_ == DType::kFloat32 ? CeilDiv(layout_.queries, blocks) : most;
    const int64_t tasks = layout_.matrices * blocks;
    const tuned::ThreadScratch scratch(context, std::min<int64_t>(MaxThreads(), tasks), Worker::Floats(layout_, type_));
    const double cost =
        static_cast<double>(rows * layout_.keys) * (static_cast<double>(layout_.depth + layout_.width) / 16 + 3);
    ParallelFor(tasks, cost, [&](int64_t begin, int64_t end) {
      const tuned::ScopedFlush flush;
      Worker worker(context, layout_, type_, scratch.Own());
      for (int64_t task = begin; task < end; ++task) {
        // From both ends in turn, since under a causal mask the later queries have more work.
        const int64_t turn = task % blocks;
        const int64_t first = (turn % 2 == 0 ? turn / 2 : blocks - 1 - turn / 2) * rows;
        worker.Attend(task / blocks, {first, std::min(first + rows, layout_.queries)}, output);
      }
    });
  }

  std::string Detail() const override { return tuned::WithFactors("", takes_bfloat16_, type_); }

 private:
  bool CanPack(const Operand& operand, int64_t columns) const {
    return operand.column_step == 1 || columns == 1 || operand.row_step == 1 || layout_.keys == 1;
  }

  AttentionSpec spec_;
  const AttentionLayout& layout_;
  bool takes_bfloat16_;
  DType type_;
};

}  // namespace

void RegisterAttentionKernels(KernelTable& kernels) { kernels.Add<Attention>("_Attention", {.name = "attention"}); }

}  // namespace tfmini
