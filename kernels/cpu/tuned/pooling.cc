// Max and average pooling over two dimensions.
#include "kernels/cpu/tuned/packed_product.h"
#include "kernels/cpu/tuned/pieces.h"
#include "kernels/cpu/tuned/register.h"
#include "registry/ops/ids.h"
#include "registry/ops/window_spec.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/tuned/pooling.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/tuned/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {
namespace {

struct PoolWindow {
  const float* corner;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t channels;
};

template <bool kMax, int kVectors>
HWY_INLINE void PoolChannels(const PoolWindow& window, int64_t c, float* to) {
  Floats results[kVectors];
  TFMINI_UNROLLED for (Floats& result : results) result = Splat(kMax ? std::numeric_limits<float>::lowest() : 0);
  for (int64_t i = 0; i < window.rows; ++i) {
    const float* from = window.corner + i * window.row_stride + c;
    for (int64_t j = 0; j < window.columns; ++j, from += window.channels) {
      TFMINI_UNROLLED for (int v = 0; v < kVectors; ++v) {
        const Floats x = LoadAll(from + v * kMaxLanes);
        results[v] = kMax ? hn::IfThenElse(hn::Lt(results[v], x), x, results[v]) : hn::Add(results[v], x);
      }
    }
  }
  const Floats size = Splat(static_cast<float>(window.rows * window.columns));
  TFMINI_UNROLLED for (int v = 0; v < kVectors; ++v) {
    StoreAll(kMax ? results[v] : hn::Div(results[v], size), to + c + v * kMaxLanes);
  }
}

template <bool kMax>
void PoolWindowTo(const PoolWindow& window, float* to) {
  int64_t c = 0;
  for (; c + 4 * kMaxLanes <= window.channels; c += 4 * kMaxLanes) PoolChannels<kMax, 4>(window, c, to);
  // The last vector may overlap the one before.
  for (; c < window.channels; c += kMaxLanes)
    PoolChannels<kMax, 1>(window, HWY_MIN(c, window.channels - kMaxLanes), to);
}

}  // namespace

// `lines` numbers the output's rows through the batch.
void PoolLines(const WindowGeometry& geometry, bool is_max, tuned::Span lines, const float* input, float* output) {
  const WindowAxis rows = geometry.axes[1];
  const WindowAxis columns = geometry.axes[2];
  const int64_t channels = geometry.in_channels;
  for (int64_t line = lines.begin; line < lines.end; ++line) {
    const TapRange down = rows.Taps(line % rows.output);
    const int64_t top = line / rows.output * rows.input + rows.Start(line % rows.output) + down.begin;
    for (int64_t x = 0; x < columns.output; ++x) {
      const TapRange across = columns.Taps(x);
      const PoolWindow window{input + (top * columns.input + columns.Start(x) + across.begin) * channels, down.size(),
                              across.size(), columns.input * channels, channels};
      float* to = output + (line * columns.output + x) * channels;
      is_max ? PoolWindowTo<true>(window, to) : PoolWindowTo<false>(window, to);
    }
  }
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(PoolLines);

namespace {

class TunedPool : public Kernel {
 public:
  explicit TunedPool(const NodeView& node) : spec_(node.attrs, 2), is_max_(node.op == op::kMaxPool) {}

  const char* Prepare(const KernelContext& context) override {
    if (spec_.channel_window() != 1) return "the window spans channels";
    geometry_ = spec_.Pooling(context.input(0).shape());
    if (context.input(0).size() == 0 || geometry_.output_shape.num_elements() == 0) return "a tensor is empty";
    return geometry_.in_channels < tuned::VectorWidth() ? "the channels do not fill a vector" : nullptr;
  }

  void Run(KernelContext& context) override {
    const auto* input = context.input(0).data<float>();
    auto* output = context.Allocate(0, geometry_.output_shape).data<float>();
    const double cycles = static_cast<double>(context.output(0).size()) * static_cast<double>(geometry_.taps()) / 4;
    tuned::ForEachPiece(geometry_.batch * geometry_.axes[1].output, cycles, 1, [&](tuned::Span lines) {
      HWY_DYNAMIC_DISPATCH(PoolLines)(geometry_, is_max_, lines, input, output);
    });
  }

 private:
  WindowSpec spec_;
  bool is_max_;
  WindowGeometry geometry_;
};

}  // namespace

void tuned::RegisterPooling(KernelTable& kernels) {
  for (const char* op : {"MaxPool", "AvgPool"}) kernels.Add<TunedPool>(op, Traits("rows"));
}

}  // namespace tfmini
#endif
