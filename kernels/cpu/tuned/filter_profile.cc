#include "kernels/cpu/tuned/filter_profile.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/shapes.h"
#include "kernels/cpu/tuned/flush.h"
#include "kernels/cpu/tuned/tiles.h"
#include "registry/round_weights.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/tuned/filter_profile.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/math/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {
namespace {

using tuned::FilterProfile;
using tuned::kWeightLevels;

// Output channels with smaller weights are near underflow by any method, and take no part.
constexpr float kLeastMean = 1e-30F;
// With these two, no transform can overflow while the square of an input times its peak is finite.
constexpr float kLargestMean = 1e6F;
constexpr float kLeastPeak = 1e-15F;

class Profiler {
 public:
  explicit Profiler(const tuned::RawWeights& weights)
      : weights_(weights),
        taps_(weights.shape()[0] * weights.shape()[1]),
        k_(weights.shape()[2]),
        n_(weights.shape()[3]),
        width_(RoundUp(n_, kMaxLanes)),
        factors_(width_),
        rows_(taps_ * width_),
        lacking_(kWeightLevels.size() * width_) {}

  FilterProfile Run() {
    const tuned::ScopedFlush flush;
    if (!MeasureOutputsAndTaps()) return {};
    profile_.channel_means.resize(RoundUp(k_, kMaxLanes));
    profile_.channel_peaks.resize(RoundUp(k_, kMaxLanes));
    for (int64_t c = 0; c < k_; ++c) {
      tuned::Tiles().pack(weights_.data() + c * n_, k_ * n_, taps_, n_, factors_.data(), rows_.data());
      MeasureChannel(c);
      AddShortfalls(c);
    }
    for (size_t level = 0; level < kWeightLevels.size(); ++level) {
      float& shortfall = profile_.shortfalls[level];
      for (int64_t o = 0; o < n_; ++o) {
        if (factors_[o] != 0) shortfall = std::max(shortfall, std::sqrt(lacking_[level * width_ + o]));
      }
    }
    profile_.suits_winograd = true;
    return std::move(profile_);
  }

 private:
  // Returns whether all weights are moderate.
  bool MeasureOutputsAndTaps() {
    std::vector<float> sums(width_);
    for (int64_t tap = 0; tap < taps_; ++tap) {
      Floats total = Splat(0);
      for (int64_t c = 0; c < k_; ++c) {
        tuned::Tiles().pack(weights_.data() + (tap * k_ + c) * n_, n_, 1, n_, nullptr, rows_.data());
        for (int64_t o = 0; o < width_; o += kMaxLanes) {
          const Floats magnitude = hn::Abs(LoadAll(&rows_[o]));
          StoreAll(hn::Add(LoadAll(&sums[o]), magnitude), &sums[o]);
          total = hn::Add(total, magnitude);
        }
      }
      profile_.tap_means.push_back(hn::GetLane(hn::SumOfLanes(kFloats, total)));
    }
    const float all = std::accumulate(profile_.tap_means.begin(), profile_.tap_means.end(), 0.0F);
    for (float& mean : profile_.tap_means) mean *= static_cast<float>(taps_) / all;
    for (int64_t o = 0; o < n_; ++o) {
      const float mean = sums[o] / static_cast<float>(taps_ * k_);
      const float scale = weights_.scale() != nullptr ? std::abs(weights_.scale()[o]) : 1;
      if (!(mean * scale <= kLargestMean)) return false;
      factors_[o] = mean >= kLeastMean ? 1 / mean : 0;
    }
    return true;
  }

  void MeasureChannel(int64_t c) {
    Floats total = Splat(0);
    Floats peak = Splat(0);
    for (int64_t o = 0; o < width_; o += kMaxLanes) {
      Floats sum = Splat(0);
      Floats squares = Splat(0);
      for (int64_t tap = 0; tap < taps_; ++tap) {
        const Floats weight = LoadAll(&rows_[tap * width_ + o]);
        sum = hn::Add(sum, hn::Abs(weight));
        squares = hn::MulAdd(weight, weight, squares);
      }
      total = hn::Add(total, sum);
      peak = hn::Max(peak, squares);
    }
    profile_.channel_means[c] = hn::GetLane(hn::SumOfLanes(kFloats, total)) / static_cast<float>(taps_ * n_);
    profile_.channel_peaks[c] = std::max(std::sqrt(hn::GetLane(hn::MaxOfLanes(kFloats, peak))), kLeastPeak);
  }

  void AddShortfalls(int64_t c) {
    const Floats unit = Splat(1 / (profile_.channel_peaks[c] * profile_.channel_peaks[c]));
    for (size_t level = 0; level < kWeightLevels.size(); ++level) {
      const Floats wanted = Splat(kWeightLevels[level] * profile_.channel_means[c]);
      for (int64_t o = 0; o < width_; o += kMaxLanes) {
        Floats squares = Splat(0);
        for (int64_t tap = 0; tap < taps_; ++tap) {
          const Floats magnitude = hn::Abs(LoadAll(&rows_[tap * width_ + o]));
          const Floats lack = hn::Max(hn::MulSub(wanted, Splat(profile_.tap_means[tap]), magnitude), Splat(0));
          squares = hn::MulAdd(lack, lack, squares);
        }
        float* const total = &lacking_[level * width_ + o];
        StoreAll(hn::MulAdd(squares, unit, LoadAll(total)), total);
      }
    }
  }

  const tuned::RawWeights& weights_;
  int64_t taps_;
  int64_t k_;
  int64_t n_;
  int64_t width_;
  std::vector<float> factors_;  // They make each output channel's mean 1.
  std::vector<float> rows_;     // The taps of one input channel.
  std::vector<float> lacking_;  // The squared shortfall for each level and output channel.
  FilterProfile profile_;
};

}  // namespace

FilterProfile MeasureFilter(const tuned::RawWeights& weights) { return Profiler(weights).Run(); }

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(MeasureFilter);

std::shared_ptr<const tuned::FilterProfile> tuned::ProfileOf(const RawWeights& weights) {
  return weights.Derived<FilterProfile>("profile", [&] {
    const int64_t n = weights.shape()[3];
    const bool is_round = HasIntegerChannel(weights.tensor(), n) || AreSmallMultiples(weights.tensor(), n);
    return is_round ? FilterProfile() : HWY_DYNAMIC_DISPATCH(MeasureFilter)(weights);
  });
}

}  // namespace tfmini
#endif
