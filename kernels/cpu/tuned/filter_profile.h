// What it takes to bound a convolution's terms from above and below, for all output channels at once, from two sums
// over each pixel of the input. docs/accuracy.md derives the bounds.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "kernels/cpu/tuned/weights.h"

namespace tfmini::tuned {

// Shares of a typical weight. The lower one gives the better bound where few inputs make up most of a window.
inline constexpr std::array<float, 2> kWeightLevels = {1.0F / 8, 1.0F / 32};

// It describes the weights' magnitudes, with those of each output channel divided by their mean.
struct FilterProfile {
  // False for round weights (registry/round_weights.h), and for any that are huge or not finite. The rest is then
  // empty.
  bool suits_winograd = false;

  // A typical weight is tap_means[tap] * channel_means[input channel].
  std::vector<float> tap_means;
  std::vector<float> channel_means;  // This and the next end in a vector of zeros.
  // For each input channel, the largest norm of its taps in any output channel.
  std::vector<float> channel_peaks;
  // For each level, the largest norm in any output channel of what the weights lack to reach it, in units of the peaks.
  std::array<float, kWeightLevels.size()> shortfalls = {};
};

// The model's one profile of a filter [taps..., in_channels, out_channels].
std::shared_ptr<const FilterProfile> ProfileOf(const RawWeights& weights);

}  // namespace tfmini::tuned
