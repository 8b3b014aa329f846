// Local response normalisation: x / (bias + alpha * the sum of squares of nearby channels) ^ beta.
#include <algorithm>

#include "core/threads.h"
#include "kernels/cpu/nn/channel_math.h"
#include "kernels/cpu/nn/register.h"

namespace tfmini {
namespace {

class Lrn : public Kernel {
 public:
  explicit Lrn(const NodeView& node)
      : response_{node.attrs.Int("depth_radius"), node.attrs.Float("bias"), node.attrs.Float("alpha"),
                  node.attrs.Float("beta")} {
    if (response_.radius < 0) Fail("depth_radius is {}, but must not be negative", response_.radius);
  }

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

}  // namespace

void RegisterLrnKernels(KernelTable& kernels) {
  kernels.Add<Lrn>("LRN", {.types = {DType::kFloat32}, .widen = Widen::kHalf});
}

}  // namespace tfmini
