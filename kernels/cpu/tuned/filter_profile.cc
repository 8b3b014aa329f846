#include "kernels/cpu/tuned/filter_profile.h"

#include <algorithm>
#include <cmath>

#include "core/shapes.h"
#include "core/threads.h"
#include "kernels/cpu/tuned/flush.h"
#include "kernels/cpu/tuned/tiles.h"
#include "registry/ops/round_weights.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/tuned/filter_profile.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/tuned/registers-inl.h"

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

constexpr auto kLevels = static_cast<int64_t>(kWeightLevels.size());
// Threads take so many input channels at a time. Their sums are kept apart, so the result does not depend on the
// threads.
constexpr int64_t kBand = 16;

class Profiler {
 public:
  explicit Profiler(const tuned::RawWeights& weights)
      : weights_(weights),
        taps_(DimProduct(weights.shape(), 0, weights.shape().rank() - 2)),
        k_(weights.shape().end()[-2]),
        n_(weights.shape().end()[-1]),
        width_(RoundUp(n_, kMaxLanes)),
        factors_(width_) {}

  FilterProfile Run() {
    if (!MeasureTapsAndOutputs()) return {};
    MeasureInputs();
    profile_.suits_winograd = true;
    return std::move(profile_);
  }

 private:
  // Returns whether all weights are moderate.
  bool MeasureTapsAndOutputs() {
    std::vector<float> sums(taps_ * width_);
    ParallelFor(taps_, static_cast<double>(k_ * n_) / 2, [&](int64_t begin, int64_t end) {
      for (int64_t tap = begin; tap < end; ++tap) AddMagnitudes(tap, &sums[tap * width_]);
    });
    profile_.tap_means.resize(taps_);
    for (int64_t o = 0; o < n_; ++o) {
      float mean = 0;
      for (int64_t tap = 0; tap < taps_; ++tap) mean += sums[tap * width_ + o] / static_cast<float>(taps_ * k_);
      const float scale = weights_.scale() != nullptr ? std::abs(weights_.scale()[o]) : 1;
      if (!(mean * scale <= kLargestMean)) return false;
      factors_[o] = mean >= kLeastMean ? 1 / mean : 0;
      for (int64_t tap = 0; tap < taps_; ++tap) {
        profile_.tap_means[tap] += sums[tap * width_ + o] * factors_[o] / static_cast<float>(k_ * n_);
      }
    }
    return true;
  }

  void AddMagnitudes(int64_t tap, float* sums) const {
    const tuned::ScopedFlush flush;
    std::vector<float> rows(kBand * width_);
    for (int64_t c = 0; c < k_; c += kBand) {
      const int64_t count = std::min(kBand, k_ - c);
      tuned::Tiles().pack(weights_.data() + (tap * k_ + c) * n_, n_, count, n_, nullptr, rows.data());
      for (int64_t o = 0; o < width_; o += kMaxLanes) {
        Floats sum = LoadAll(sums + o);
        for (int64_t i = 0; i < count; ++i) sum = hn::Add(sum, hn::Abs(LoadAll(&rows[i * width_ + o])));
        StoreAll(sum, sums + o);
      }
    }
  }

  void MeasureInputs() {
    profile_.channel_means.resize(k_ + kMaxLanes);
    profile_.channel_peaks.resize(k_ + kMaxLanes);
    const int64_t bands = CeilDiv(k_, kBand);
    std::vector<float> squares(bands * kLevels * width_);
    ParallelFor(bands, static_cast<double>(kBand * taps_ * n_), [&](int64_t begin, int64_t end) {
      const tuned::ScopedFlush flush;
      std::vector<float> rows(taps_ * width_);
      for (int64_t c = begin * kBand; c < std::min(end * kBand, k_); ++c) {
        tuned::Tiles().pack(weights_.data() + c * n_, k_ * n_, taps_, n_, factors_.data(), rows.data());
        MeasureChannel(c, rows.data());
        AddShortfalls(c, rows.data(), &squares[c / kBand * kLevels * width_]);
      }
    });
    for (int64_t level = 0; level < kLevels; ++level) {
      for (int64_t o = 0; o < n_; ++o) {
        float sum = 0;
        for (int64_t band = 0; band < bands; ++band) sum += squares[(band * kLevels + level) * width_ + o];
        if (factors_[o] != 0) profile_.shortfalls[level] = std::max(profile_.shortfalls[level], std::sqrt(sum));
      }
    }
  }

  // `rows` has the channel's weights for each tap.
  void MeasureChannel(int64_t c, const float* rows) {
    Floats total = Splat(0);
    Floats peak = Splat(0);
    for (int64_t o = 0; o < width_; o += kMaxLanes) {
      Floats sum = Splat(0);
      Floats squares = Splat(0);
      for (int64_t tap = 0; tap < taps_; ++tap) {
        const Floats weight = LoadAll(rows + tap * width_ + o);
        sum = hn::Add(sum, hn::Abs(weight));
        squares = hn::MulAdd(weight, weight, squares);
      }
      total = hn::Add(total, sum);
      peak = hn::Max(peak, squares);
    }
    profile_.channel_means[c] = hn::GetLane(hn::SumOfLanes(kFloats, total)) / static_cast<float>(taps_ * n_);
    profile_.channel_peaks[c] = std::max(std::sqrt(hn::GetLane(hn::MaxOfLanes(kFloats, peak))), kLeastPeak);
  }

  // Adds their squares to `totals`, which has a row for each level.
  void AddShortfalls(int64_t c, const float* rows, float* totals) const {
    const Floats unit = Splat(1 / (profile_.channel_peaks[c] * profile_.channel_peaks[c]));
    for (int64_t o = 0; o < width_; o += kMaxLanes) {
      Floats squares[kLevels];
      TFMINI_UNROLLED for (Floats& sum : squares) sum = Splat(0);
      for (int64_t tap = 0; tap < taps_; ++tap) {
        const Floats magnitude = hn::Abs(LoadAll(rows + tap * width_ + o));
        const Floats typical = Splat(profile_.tap_means[tap] * profile_.channel_means[c]);
        TFMINI_UNROLLED for (int64_t level = 0; level < kLevels; ++level) {
          const Floats lack = hn::Max(hn::MulSub(typical, Splat(kWeightLevels[level]), magnitude), Splat(0));
          squares[level] = hn::MulAdd(lack, lack, squares[level]);
        }
      }
      TFMINI_UNROLLED for (int64_t level = 0; level < kLevels; ++level) {
        float* const total = totals + level * width_ + o;
        StoreAll(hn::MulAdd(squares[level], unit, LoadAll(total)), total);
      }
    }
  }

  const tuned::RawWeights& weights_;
  int64_t taps_;
  int64_t k_;
  int64_t n_;
  int64_t width_;
  std::vector<float> factors_;  // They make each output channel's mean 1.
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
    const int64_t n = weights.shape().end()[-1];
    const bool is_round = HasIntegerChannel(weights.tensor(), n) || AreSmallMultiples(weights.tensor(), n);
    return is_round ? FilterProfile() : HWY_DYNAMIC_DISPATCH(MeasureFilter)(weights);
  });
}

}  // namespace tfmini
#endif
