// Batch normalisation over the last axis, and its gradient.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/threads.h"
#include "kernels/cpu/math/rows.h"
#include "kernels/cpu/nn/channel_math.h"
#include "kernels/cpu/nn/register.h"

namespace tfmini {
namespace {

constexpr double kCyclesPerElement = 0.5;

struct Layout {
  explicit Layout(const Tensor& x) {
    if (x.rank() != 4 && x.rank() != 5) Fail("x has shape {}, but needs rank 4 or 5", x.shape());
    channels = x.dim(x.rank() - 1);
    rows = channels == 0 ? 0 : x.size() / channels;
  }

  void RequirePerChannel(const Tensor& tensor, std::string_view what) const {
    if (tensor.shape() != Shape{channels})
      Fail("{} has shape {}, but x has {} channels", what, tensor.shape(), channels);
  }

  // For each channel, a sum over the rows. sum_block(first_row, count, sums) gives that of a few rows in float32.
  Tensor SumBlocks(const KernelContext& context, FunctionRef<void(int64_t, int64_t, float*)> sum_block) const {
    constexpr int64_t kBlockRows = 32;
    const int64_t blocks = CeilDiv(rows, kBlockRows);
    Tensor parts = context.Scratch(DType::kFloat32, {blocks, channels});
    auto* part = parts.data<float>();
    ParallelFor(blocks, kCyclesPerElement * kBlockRows * channels, [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) {
        sum_block(block * kBlockRows, std::min(kBlockRows, rows - block * kBlockRows), part + block * channels);
      }
    });
    Tensor sums = context.Scratch(DType::kFloat64, {channels});
    ZeroElements(sums);
    auto* sum = sums.data<double>();
    for (int64_t block = 0; block < blocks; ++block, part += channels) {
      for (int64_t c = 0; c < channels; ++c) sum[c] += part[c];
    }
    return sums;
  }

  Tensor SumRows(const KernelContext& context, const float* x) const {
    const ReductionRows add = SimdReduction(SimdOperator::kAdd);
    return SumBlocks(context, [&](int64_t first, int64_t count, float* sums) {
      add.columns(x + first * channels, sums, count, channels, channels);
    });
  }

  // Sets each element of `output` to value(position, channel).
  template <class T, class Value>
  void Fill(T* output, const Value& value) const {
    ParallelFor(rows, static_cast<double>(channels), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        for (int64_t c = 0; c < channels; ++c) output[row * channels + c] = value(row * channels + c, c);
      }
    });
  }

  int64_t rows;
  int64_t channels;
};

class BatchNormBase : public Kernel {
 public:
  explicit BatchNormBase(const NodeView& node)
      : epsilon_(node.attrs.Float("epsilon")), is_training_(node.attrs.Bool("is_training")) {
    node.attrs.Choice("data_format", {"NHWC", "NDHWC"});
  }

 protected:
  float InverseDeviation(float variance) const { return 1 / std::sqrt(variance + epsilon_); }

  float epsilon_;
  bool is_training_;
};

class BatchNorm : public BatchNormBase {
 public:
  explicit BatchNorm(const NodeView& node)
      : BatchNormBase(node), average_factor_(node.attrs.Float("exponential_avg_factor")) {}

  void Run(KernelContext& context) override {
    const Layout layout(context.input(kX));
    layout.RequirePerChannel(context.input(kScale), "scale");
    layout.RequirePerChannel(context.input(kOffset), "offset");
    if (!is_training_ || average_factor_ != 1) {
      layout.RequirePerChannel(context.input(kMean), "mean");
      layout.RequirePerChannel(context.input(kVariance), "variance");
    }
    if (layout.rows == 0) {
      for (int i = kRunningMean; i <= kUsedVariance; ++i) {
        std::fill_n(context.Allocate(i, {layout.channels}).data<float>(), layout.channels,
                    std::numeric_limits<float>::quiet_NaN());
      }
    } else if (is_training_) {
      MeasureBatch(context, layout);
    } else {
      for (const int i : {kRunningMean, kUsedMean}) context.SetOutput(i, context.input(kMean));
      for (const int i : {kRunningVariance, kUsedVariance}) context.SetOutput(i, context.input(kVariance));
    }
    ZeroElements(context.Allocate(kReserve, {}));
    Normalize(context, layout);
  }

 private:
  enum Input { kX, kScale, kOffset, kMean, kVariance };
  enum Output { kY, kRunningMean, kRunningVariance, kUsedMean, kUsedVariance, kReserve };

  void MeasureBatch(KernelContext& context, const Layout& layout) const {
    const auto* x = context.input(kX).data<float>();
    const auto rows = static_cast<double>(layout.rows);
    const auto store = [&](Output output, const Tensor& sums, double divisor) {
      auto* values = context.Allocate(output, {layout.channels}).data<float>();
      for (int64_t c = 0; c < layout.channels; ++c) values[c] = static_cast<float>(sums.data<double>()[c] / divisor);
      return values;
    };
    const Tensor sums = layout.SumRows(context, x);
    const float* mean = store(kUsedMean, sums, rows);
    const Tensor squares = layout.SumBlocks(context, [&](int64_t first, int64_t count, float* block_sums) {
      SumSquaredDeviations(x + first * layout.channels, mean, count, layout.channels, block_sums);
    });
    store(kUsedVariance, squares, rows);
    UpdateAverage(context.input(kMean), store(kRunningMean, sums, rows));
    // The running variance is the unbiased estimate.
    UpdateAverage(context.input(kVariance), store(kRunningVariance, squares, std::max(rows - 1, 1.0)));
  }

  void UpdateAverage(const Tensor& previous, float* values) const {
    if (average_factor_ == 1) return;
    for (int64_t c = 0; c < previous.size(); ++c) {
      values[c] = (1 - average_factor_) * previous.data<float>()[c] + average_factor_ * values[c];
    }
  }

  void Normalize(KernelContext& context, const Layout& layout) const {
    const auto* x = context.input(kX).data<float>();
    const auto* scale = context.input(kScale).data<float>();
    const auto* offset = context.input(kOffset).data<float>();
    const auto* mean = context.output(kUsedMean).data<float>();
    const auto* variance = context.output(kUsedVariance).data<float>();
    Tensor gains = context.Scratch(DType::kFloat32, {layout.channels});
    auto* gain = gains.data<float>();
    for (int64_t c = 0; c < layout.channels; ++c) gain[c] = InverseDeviation(variance[c]) * scale[c];
    auto* y = context.AllocateOrReuse(kY, context.input(kX).shape(), {kX}).data<float>();
    ParallelFor(layout.rows, kCyclesPerElement * layout.channels, [&](int64_t begin, int64_t end) {
      const int64_t first = begin * layout.channels;
      NormalizeChannels(x + first, {mean, gain, offset}, end - begin, layout.channels, y + first);
    });
  }

  float average_factor_;
};

// Takes the reserves as BatchNorm writes them: the mean and the biased variance.
class BatchNormGrad : public BatchNormBase {
 public:
  using BatchNormBase::BatchNormBase;

  void Run(KernelContext& context) override {
    const Shape& shape = context.input(kX).shape();
    const Layout layout(context.input(kX));
    if (context.input(kGradient).shape() != shape) {
      Fail("y_backprop has shape {}, but x has {}", context.input(kGradient).shape(), shape);
    }
    layout.RequirePerChannel(context.input(kScale), "scale");
    layout.RequirePerChannel(context.input(kMean), "reserve_space_1");
    layout.RequirePerChannel(context.input(kVariance), "reserve_space_2");
    const auto* dy = context.input(kGradient).data<float>();
    const auto* x = context.input(kX).data<float>();
    const auto* mean = context.input(kMean).data<float>();
    const Tensor sums = layout.SumRows(context, dy);
    const Tensor moments = layout.SumBlocks(context, [&](int64_t first, int64_t count, float* block_sums) {
      std::fill_n(block_sums, layout.channels, 0.0F);
      for (int64_t at = first * layout.channels; count-- > 0; at += layout.channels) {
        for (int64_t c = 0; c < layout.channels; ++c) block_sums[c] += dy[at + c] * (x[at + c] - mean[c]);
      }
    });

    auto* scale_gradient = context.Allocate(1, {layout.channels}).data<float>();
    auto* offset_gradient = context.Allocate(2, {layout.channels}).data<float>();
    Tensor factors = context.Scratch(DType::kFloat32, {3, layout.channels});
    auto* gain = factors.data<float>();
    float* shift = gain + layout.channels;
    float* slope = shift + layout.channels;
    for (int64_t c = 0; c < layout.channels; ++c) {
      const float inverse = layout.rows == 0 ? 0 : InverseDeviation(context.input(kVariance).data<float>()[c]);
      offset_gradient[c] = static_cast<float>(sums.data<double>()[c]);
      scale_gradient[c] = static_cast<float>(moments.data<double>()[c]) * inverse;
      gain[c] = context.input(kScale).data<float>()[c] * inverse;
      shift[c] = offset_gradient[c] / static_cast<float>(layout.rows);
      slope[c] = scale_gradient[c] * inverse / static_cast<float>(layout.rows);
    }
    auto* dx = context.Allocate(0, shape).data<float>();
    if (is_training_) {
      layout.Fill(dx, [=](int64_t i, int64_t c) { return gain[c] * (dy[i] - shift[c] - (x[i] - mean[c]) * slope[c]); });
    } else {
      layout.Fill(dx, [=](int64_t i, int64_t c) { return gain[c] * dy[i]; });
    }
    for (const int unused : {3, 4}) context.Allocate(unused, {0});
  }

 private:
  enum Input { kGradient, kX, kScale, kMean, kVariance };
};

}  // namespace

void RegisterBatchNormKernels(KernelTable& kernels) {
  constexpr KernelTraits kTraits{.types = {DType::kFloat32}, .widen = Widen::kHalf};
  kernels.Add<BatchNorm>("FusedBatchNormV3", kTraits);
  for (const char* op : {"FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3"}) {
    kernels.Add<BatchNormGrad>(op, kTraits);
  }
}

}  // namespace tfmini
