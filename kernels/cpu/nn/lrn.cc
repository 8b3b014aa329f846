// Local response normalisation: x / (bias + alpha * the sum of squares of nearby channels) ^ beta.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/threads.h"
#include "kernels/cpu/nn/channel_math.h"
#include "kernels/cpu/nn/register.h"

namespace tfmini {
namespace {

LocalResponse ResponseOf(const AttrMap& attrs) {
  const LocalResponse response = {attrs.Int("depth_radius"), attrs.Float("bias"), attrs.Float("alpha"),
                                  attrs.Float("beta")};
  if (response.radius < 0) Fail("depth_radius is {}, but must not be negative", response.radius);
  return response;
}

class Lrn : public Kernel {
 public:
  explicit Lrn(const NodeView& node) : response_(ResponseOf(node.attrs)) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    RequireRank(input, 4, "the input");
    auto* output = context.AllocateOrReuse(0, input.shape(), {0}).data<float>();
    if (input.size() == 0) return;
    const int64_t channels = input.dim(3);
    LocalResponse response = response_;
    response.radius = std::min(response.radius, channels - 1);
    Tensor scratch = context.Scratch(DType::kFloat32, {MaxThreads(), LocalResponseScratch(channels, response.radius)});
    ParallelFor(input.size() / channels, channels * (2 + response.radius / 4.0), [&](int64_t begin, int64_t end) {
      NormalizeLocally(input.data<float>() + begin * channels, response, end - begin, channels,
                       scratch.data<float>() + ThreadIndex() * scratch.dim(1), output + begin * channels);
    });
  }

 private:
  LocalResponse response_;
};

class LrnGrad : public Kernel {
 public:
  explicit LrnGrad(const NodeView& node) : response_(ResponseOf(node.attrs)) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(1);
    RequireRank(input, 4, "input_image");
    if (context.input(0).shape() != input.shape() || context.input(2).shape() != input.shape()) {
      Fail("input_grads {}, input_image {} and output_image {} must have one shape", context.input(0).shape(),
           input.shape(), context.input(2).shape());
    }
    Tensor& output = context.Allocate(0, input.shape());
    ZeroElements(output);
    if (input.size() == 0) return;
    const int64_t channels = input.dim(3);
    const int64_t radius = std::min(response_.radius, channels - 1);
    ParallelFor(input.size() / channels, channels * (30 + 4.0 * radius), [&](int64_t begin, int64_t end) {
      for (int64_t at = begin * channels; at < end * channels; at += channels) {
        const float* x = input.data<float>() + at;
        float* dx = output.data<float>() + at;
        for (int64_t c = 0; c < channels; ++c) {
          const int64_t first = std::max<int64_t>(c - radius, 0);
          const int64_t last = std::min(c + radius + 1, channels);
          const float norm =
              response_.bias + response_.alpha * std::inner_product(x + first, x + last, x + first, 0.0F);
          const float dy = context.input(0).data<float>()[at + c];
          const float through_norm =
              -2 * response_.alpha * response_.beta * context.input(2).data<float>()[at + c] / norm * dy;
          for (int64_t k = first; k < last; ++k) dx[k] += through_norm * x[k];
          dx[c] += std::pow(norm, -response_.beta) * dy;
        }
      }
    });
  }

 private:
  LocalResponse response_;
};

}  // namespace

void RegisterLrnKernels(KernelTable& kernels) {
  kernels.Add<Lrn>("LRN", {.types = {DType::kFloat32}, .widen = Widen::kHalf});
  kernels.Add<LrnGrad>("LRNGrad", {.types = {DType::kFloat32}, .widen = Widen::kHalf});
}

}  // namespace tfmini
