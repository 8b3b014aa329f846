#include <cmath>

#include "core/threads.h"
#include "kernels/cpu/fused/register.h"
#include "kernels/cpu/math/vector_math.h"
#include "registry/ops/layer_norm_spec.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/fused/layer_norm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/math/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {
namespace {

float SumOfSquares(const float* x, float mean, int64_t n) {
  constexpr int64_t kLongestRun = 1024;
  if (n > kLongestRun) return SumOfSquares(x, mean, n / 2) + SumOfSquares(x + n / 2, mean, n - n / 2);
  const int64_t lanes = LaneCount();
  Floats even = Splat(0);
  Floats odd = Splat(0);
  int64_t i = 0;
  for (; i + 2 * lanes <= n; i += 2 * lanes) {
    const Floats a = hn::Sub(LoadAll(x + i), Splat(mean));
    const Floats b = hn::Sub(LoadAll(x + i + lanes), Splat(mean));
    even = hn::MulAdd(a, a, even);
    odd = hn::MulAdd(b, b, odd);
  }
  float sum = hn::GetLane(hn::SumOfLanes(kFloats, hn::Add(even, odd)));
  for (; i < n; ++i) sum += (x[i] - mean) * (x[i] - mean);
  return sum;
}

void Rescale(const float* x, float mean, float factor, const float* gain, const float* offset, float* y, int64_t n) {
  int64_t i = 0;
  for (; i + LaneCount() <= n; i += LaneCount()) {
    const Floats normal = hn::Mul(hn::Sub(LoadAll(x + i), Splat(mean)), Splat(factor));
    StoreAll(hn::MulAdd(normal, gain != nullptr ? LoadAll(gain + i) : Splat(1),
                        offset != nullptr ? LoadAll(offset + i) : Splat(0)),
             y + i);
  }
  for (; i < n; ++i) {
    y[i] = (x[i] - mean) * factor * (gain != nullptr ? gain[i] : 1) + (offset != nullptr ? offset[i] : 0);
  }
}

}  // namespace

// The gain and the offset may be null, and y may be x.
void NormalizeRows(const LayerNormSpec& spec, const LayerNormDims& dims, const float* x, const float* gain,
                   const float* offset, float* y) {
  const auto count = static_cast<float>(dims.length);
  for (int64_t row = 0; row < dims.rows; ++row, x += dims.length, y += dims.length) {
    const float mean = spec.centered ? VectorSum(x, dims.length) / count : 0;
    const float factor = 1 / std::sqrt(SumOfSquares(x, mean, dims.length) / count + spec.epsilon);
    for (int64_t at = 0; at < dims.length; at += dims.period)
      Rescale(x + at, mean, factor, gain, offset, y + at, dims.period);
  }
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {
namespace {

HWY_EXPORT(NormalizeRows);

class LayerNorm : public Kernel {
 public:
  explicit LayerNorm(const NodeView& node) : spec_(*node.As<LayerNormSpec>()) {}

  const char* Prepare(const KernelContext& context) override {
    const auto dims =
        spec_.Dims(context.input(kX).shape(), context.input(kGain).shape(), context.input(kOffset).shape());
    if (dims) dims_ = *dims;
    return dims ? nullptr : "the input is empty, or the gain or the offset does not fit its rows";
  }

  void Run(KernelContext& context) override {
    const auto* x = context.input(kX).data<float>();
    const float* gain = spec_.has_gain ? context.input(kGain).data<float>() : nullptr;
    const float* offset = spec_.has_offset ? context.input(kOffset).data<float>() : nullptr;
    auto* y = context.AllocateOrReuse(0, context.input(kX).shape(), {kX}).data<float>();
    const int64_t length = dims_.length;
    ParallelFor(dims_.rows, 0.6 * static_cast<double>(length) + 60, [&](int64_t begin, int64_t end) {
      HWY_DYNAMIC_DISPATCH(NormalizeRows)
      (spec_, {end - begin, length, dims_.period}, x + begin * length, gain, offset, y + begin * length);
    });
  }

 private:
  using enum LayerNormSpec::Input;

  LayerNormSpec spec_;
  LayerNormDims dims_{};
};

}  // namespace

void RegisterLayerNormKernels(KernelTable& kernels) { kernels.Add<LayerNorm>("_LayerNorm", {.name = "layer norm"}); }

}  // namespace tfmini
#endif
