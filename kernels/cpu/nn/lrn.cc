// Local response normalisation: x / (bias + alpha * the sum of squares of nearby channels) ^ beta.
#include <algorithm>
#include <cmath>

#include "core/threads.h"
#include "kernels/cpu/nn/register.h"

namespace tfmini {
namespace {

class Lrn : public Kernel {
 public:
  explicit Lrn(const NodeView& node)
      : radius_(node.attrs.Int("depth_radius")),
        bias_(node.attrs.Float("bias")),
        alpha_(node.attrs.Float("alpha")),
        beta_(node.attrs.Float("beta")) {
    if (radius_ < 0) Fail("depth_radius is {}, but must not be negative", radius_);
  }

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    RequireRank(input, 4, "the input");
    auto* output = context.Allocate(0, input.shape()).data<float>();
    if (input.size() == 0) return;
    const int64_t channels = input.dim(3);
    const int64_t radius = std::min(radius_, channels - 1);
    ParallelFor(input.size() / channels, channels * (10.0 + radius), [&](int64_t begin, int64_t end) {
      for (int64_t pixel = begin; pixel < end; ++pixel) {
        NormalizePixel(input.data<float>() + pixel * channels, channels, radius, output + pixel * channels);
      }
    });
  }

 private:
  void NormalizePixel(const float* x, int64_t channels, int64_t radius, float* y) const {
    std::fill_n(y, channels, 0.0F);
    for (int64_t shift = -radius; shift <= radius; ++shift) {
      const int64_t end = std::min(channels, channels - shift);
      for (int64_t c = std::max<int64_t>(0, -shift); c < end; ++c) y[c] += x[c + shift] * x[c + shift];
    }
    for (int64_t c = 0; c < channels; ++c) y[c] = bias_ + alpha_ * y[c];
    // Nearly every model has one of two exponents, for which square roots are far quicker than pow.
    if (beta_ == 0.5F) {
      for (int64_t c = 0; c < channels; ++c) y[c] = x[c] / std::sqrt(y[c]);
    } else if (beta_ == 0.75F) {
      for (int64_t c = 0; c < channels; ++c) y[c] = x[c] / (std::sqrt(y[c]) * std::sqrt(std::sqrt(y[c])));
    } else {
      for (int64_t c = 0; c < channels; ++c) y[c] = x[c] * std::pow(y[c], -beta_);
    }
  }

  int64_t radius_;
  float bias_;
  float alpha_;
  float beta_;
};

}  // namespace

void RegisterLrnKernels(KernelTable& kernels) {
  kernels.Add<Lrn>("LRN", {.types = {DType::kFloat32}, .widen = Widen::kHalf});
}

}  // namespace tfmini
