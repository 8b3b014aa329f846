#include "registry/round_weights.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ranges>

#include "core/mapped.h"

namespace tfmini {
namespace {

// The magnitudes of one channel's weights, without the zeros.
auto Magnitudes(const Tensor& weights, int64_t channels, int64_t inner, int64_t channel) {
  const auto at = [=, bytes = static_cast<const char*>(weights.raw_data())](int64_t i) -> double {
    float weight = 0;
    std::memcpy(&weight, bytes + ((i / inner * channels + channel) * inner + i % inner) * sizeof weight, sizeof weight);
    return std::isnormal(weight) ? std::abs(weight) : 0;
  };
  return std::views::iota(int64_t{0}, weights.size() / channels) | std::views::transform(at) |
         std::views::filter([](double magnitude) { return magnitude != 0; });
}

bool IsInteger(double value) { return value == std::floor(value); }

bool AreScaledIntegers(auto& magnitudes) {
  constexpr double kMostUnits = 512;  // A binomial filter of 7x7 fits, and trained weights of 16 bits do not.
  double unit = std::exp2(std::ilogb(magnitudes.front()));
  double largest = 0;
  for (const double magnitude : magnitudes) {
    while (!IsInteger(magnitude / unit)) unit /= 2;
    largest = std::max(largest, magnitude);
    if (largest > kMostUnits * unit) return false;
  }
  return true;
}

bool ShareAUnit(auto& magnitudes) {
  constexpr int kMostUnits = 16;
  return magnitudes.empty() || std::ranges::any_of(std::views::iota(1, kMostUnits + 1), [&](int units_of_first) {
           const double unit = magnitudes.front() / units_of_first;
           return std::ranges::all_of(magnitudes, [unit](double magnitude) {
             const double units = std::round(magnitude / unit);
             return units <= kMostUnits && std::abs(magnitude - units * unit) <= 0x1p-21 * magnitude;
           });
         });
}

}  // namespace

bool HasIntegerChannel(const Tensor& weights, int64_t channels, int64_t inner) {
  return std::ranges::any_of(std::views::iota(int64_t{0}, channels), [&](int64_t channel) {
    auto magnitudes = Magnitudes(weights, channels, inner, channel);
    return !magnitudes.empty() && (std::ranges::all_of(magnitudes, IsInteger) || AreScaledIntegers(magnitudes));
  });
}

bool AreSmallMultiples(const Tensor& weights, int64_t channels, int64_t inner) {
  return std::ranges::all_of(std::views::iota(int64_t{0}, channels), [&](int64_t channel) {
    auto magnitudes = Magnitudes(weights, channels, inner, channel);
    return ShareAUnit(magnitudes);
  });
}

}  // namespace tfmini
