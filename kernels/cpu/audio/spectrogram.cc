// AudioSpectrogram and Mfcc. Like TensorFlow's, they compute in double precision.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "kernels/cpu/audio/fourier.h"
#include "kernels/cpu/audio/register.h"

namespace tfmini {
namespace {

int64_t SizeAttr(const AttrMap& attrs, std::string_view name, int64_t least) {
  const int64_t value = attrs.Int(name);
  if (value < least || value > INT32_MAX) Fail("{} is {}, but must lie in [{}, {}]", name, value, least, INT32_MAX);
  return value;
}

class AudioSpectrogram : public Kernel {
 public:
  explicit AudioSpectrogram(const NodeView& node)
      : window_size_(SizeAttr(node.attrs, "window_size", 2)),
        stride_(SizeAttr(node.attrs, "stride", 1)),
        squared_(node.attrs.Bool("magnitude_squared")) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    RequireRank(input, 2, "input");
    const int64_t channels = input.dim(1);
    const int64_t frames = input.dim(0) < window_size_ ? 0 : 1 + (input.dim(0) - window_size_) / stride_;
    const auto length = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(window_size_)));
    const int64_t bins = length / 2 + 1;
    float* output = context.Allocate(0, {channels, frames, bins}).data<float>();
    if (channels * frames == 0) return;
    // A periodic Hann window. It is made only here, where the input vouches for its size.
    for (auto k = std::ssize(window_); k < window_size_; ++k) {
      window_.push_back(0.5 - 0.5 * std::cos(2 * std::numbers::pi * k / window_size_));
    }
    plans_.ForEach(length, channels * frames, [&](FourierPlan& plan, int64_t line) {
      const float* samples = input.data<float>() + line % frames * stride_ * channels + line / frames;
      double* windowed = plan.reals();
      for (int64_t k = 0; k < window_size_; ++k) windowed[k] = samples[k * channels] * window_[k];
      std::fill(windowed + window_size_, windowed + length, 0);
      plan.ForwardReal();
      const Complex128* spectrum = plan.values();
      for (int64_t k = 0; k < bins; ++k) {
        const auto power = static_cast<float>(std::norm(spectrum[k]));
        output[line * bins + k] = squared_ ? power : std::sqrt(power);
      }
    });
  }

 private:
  int64_t window_size_;
  int64_t stride_;
  bool squared_;
  std::vector<double> window_;
  FourierPlans plans_;
};

double Mel(double hertz) { return 1127 * std::log1p(hertz / 700); }

class Mfcc : public Kernel {
 public:
  explicit Mfcc(const NodeView& node)
      : lowest_hertz_(node.attrs.Float("lower_frequency_limit")),
        highest_hertz_(node.attrs.Float("upper_frequency_limit")),
        bands_(SizeAttr(node.attrs, "filterbank_channel_count", 1)),
        coefficients_(SizeAttr(node.attrs, "dct_coefficient_count", 1)) {
    if (!(lowest_hertz_ >= 0 && highest_hertz_ > lowest_hertz_ && std::isfinite(highest_hertz_))) {
      Fail("the frequency limits are {} and {}, but must rise from 0 or more", lowest_hertz_, highest_hertz_);
    }
    if (coefficients_ > bands_) {
      Fail("dct_coefficient_count is {}, but filterbank_channel_count only {}", coefficients_, bands_);
    }
    cosines_ = AllocateTensor(DType::kFloat64, {coefficients_, bands_});
    double* cosine = cosines_.data<double>();
    for (int64_t i = 0; i < coefficients_; ++i) {
      for (int64_t band = 0; band < bands_; ++band) {
        *cosine++ = std::sqrt(2.0 / bands_) * std::cos(std::numbers::pi / bands_ * i * (band + 0.5));
      }
    }
  }

  void Run(KernelContext& context) override {
    const Tensor& spectrogram = context.input(0);
    RequireRank(spectrogram, 3, "spectrogram");
    const int64_t bins = spectrogram.dim(2);
    const int64_t sample_rate = ScalarInt(context.input(1), "sample_rate");
    if (bins < 2) Fail("the spectrogram has shape {}, but needs 2 or more frequencies", spectrogram.shape());
    if (sample_rate < 1) Fail("sample_rate is {}, but must be positive", sample_rate);
    float* output = context.Allocate(0, {spectrogram.dim(0), spectrogram.dim(1), coefficients_}).data<float>();
    const bool out_of_reach = highest_hertz_ / HertzPerBin(bins, sample_rate) >= bins;
    if (spectrogram.size() == 0 || out_of_reach) return ZeroElements(context.output(0));
    if (bins != bins_ || sample_rate != sample_rate_) MakeFilterbank(bins, sample_rate);

    Tensor scratch = context.Scratch(DType::kFloat64, {bands_ + 2});
    double* energies = scratch.data<double>() + 1;  // The outer slopes spill into the spare ends.
    for (int64_t frame = 0; frame < spectrogram.size() / bins; ++frame) {
      const float* powers = spectrogram.data<float>() + frame * bins;
      ZeroElements(scratch);
      for (const Tap& tap : taps_) {
        const double magnitude = std::sqrt(static_cast<double>(powers[tap.bin]));
        energies[tap.band_below] += magnitude * tap.weight;
        energies[tap.band_below + 1] += magnitude - magnitude * tap.weight;
      }
      for (int64_t band = 0; band < bands_; ++band) energies[band] = std::log(std::max(energies[band], kEnergyFloor));
      const double* cosine = cosines_.data<double>();
      for (int64_t i = 0; i < coefficients_; ++i) {
        double sum = 0;
        for (int64_t band = 0; band < bands_; ++band) sum += *cosine++ * energies[band];
        *output++ = static_cast<float>(sum);
      }
    }
  }

 private:
  static constexpr double kEnergyFloor = 1e-12;

  // The triangular bands overlap by half, so a bin is shared between the band below it and the next.
  struct Tap {
    int64_t bin;
    int64_t band_below;  // From -1.
    double weight;
  };

  static double HertzPerBin(int64_t bins, int64_t sample_rate) { return 0.5 * sample_rate / (bins - 1); }

  void MakeFilterbank(int64_t bins, int64_t sample_rate) {
    const double hertz_per_bin = HertzPerBin(bins, sample_rate);
    const double first_bin = std::floor(1.5 + lowest_hertz_ / hertz_per_bin);
    const double last_bin = std::floor(highest_hertz_ / hertz_per_bin);
    const double lowest_mel = Mel(lowest_hertz_);
    const double spacing = (Mel(highest_hertz_) - lowest_mel) / (bands_ + 1);
    const auto centre = [&](int64_t band) { return lowest_mel + spacing * (band + 1); };
    bins_ = 0;
    taps_.clear();
    int64_t above = 0;
    for (auto bin = static_cast<int64_t>(first_bin); bin <= last_bin; ++bin) {
      const double mel = Mel(bin * hertz_per_bin);
      while (above < bands_ && centre(above) < mel) ++above;
      taps_.push_back({bin, above - 1, (centre(above) - mel) / (centre(above) - centre(above - 1))});
    }
    bins_ = bins;
    sample_rate_ = sample_rate;
  }

  double lowest_hertz_;
  double highest_hertz_;
  int64_t bands_;
  int64_t coefficients_;
  Tensor cosines_;  // The DCT-II.
  int64_t bins_ = 0;
  int64_t sample_rate_ = 0;
  std::vector<Tap> taps_;  // For bins_ and sample_rate_.
};

}  // namespace

void RegisterSpectrogramKernels(KernelTable& kernels) {
  kernels.Add<AudioSpectrogram>("AudioSpectrogram");
  kernels.Add<Mfcc>("Mfcc", {.limits = "As in TensorFlow, the result is all zeros if upper_frequency_limit lies a bin "
                                       "or more above half the sample rate."});
}

}  // namespace tfmini
