#include <algorithm>

#include "io/wav.h"
#include "kernels/cpu/audio/register.h"

namespace tfmini {
namespace {

class DecodeWavKernel : public Kernel {
 public:
  explicit DecodeWavKernel(const NodeView& node)
      : channels_(node.attrs.Int("desired_channels")), frames_(node.attrs.Int("desired_samples")) {
    if (channels_ < -1 || frames_ < -1) {
      Fail("desired_channels is {} and desired_samples {}, but each must be -1 or more", channels_, frames_);
    }
  }

  // Missing frames are silent, and missing channels repeat the last one.
  void Run(KernelContext& context) override {
    const Sound sound = DecodeWav(ScalarString(context.input(0), "contents"));
    const int64_t stored_frames = sound.samples.dim(0);
    const int64_t stored_channels = sound.samples.dim(1);
    const int64_t frames = frames_ < 0 ? stored_frames : frames_;
    const int64_t channels = channels_ < 0 ? stored_channels : channels_;
    Tensor& audio = context.Allocate(0, {frames, channels});
    ZeroElements(audio);
    const float* from = sound.samples.data<float>();
    float* to = audio.data<float>();
    for (int64_t frame = 0; frame < std::min(frames, stored_frames); ++frame, from += stored_channels) {
      for (int64_t channel = 0; channel < channels; ++channel) *to++ = from[std::min(channel, stored_channels - 1)];
    }
    SetIntAt(context.Allocate(1, {}), 0, sound.sample_rate);
  }

 private:
  int64_t channels_;
  int64_t frames_;
};

void EncodeWavKernel(KernelContext& context) {
  *context.Allocate(0, {}).data<std::string>() =
      EncodeWav({context.input(0), ScalarInt(context.input(1), "sample_rate")});
}

}  // namespace

void RegisterWavKernels(KernelTable& kernels) {
  kernels.Add<DecodeWavKernel>("DecodeWav");
  kernels.Add("EncodeWav", EncodeWavKernel);
}

}  // namespace tfmini
