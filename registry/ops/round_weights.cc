#include "registry/ops/round_weights.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace tfmini {
namespace {

// The magnitudes of one channel's weights, without those that are 0, denormal or not finite.
class Channel {
 public:
  Channel(const Tensor& weights, int64_t channels, int64_t inner, int64_t channel)
      : bytes_(static_cast<const char*>(weights.raw_data()) + channel * inner * sizeof(float)),
        count_(weights.size() / channels),
        inner_(inner),
        stride_(channels * inner) {}

  template <class Test>
  bool All(Test test) const {
    for (int64_t i = 0; i < count_; ++i) {
      float weight = 0;
      std::memcpy(&weight, bytes_ + (i / inner_ * stride_ + i % inner_) * sizeof weight, sizeof weight);
      if (std::isnormal(weight) && !test(double{std::abs(weight)})) return false;
    }
    return true;
  }

  // 0 if there is none.
  double First() const {
    double first = 0;
    All([&first](double magnitude) {
      first = magnitude;
      return false;
    });
    return first;
  }

 private:
  const char* bytes_;
  int64_t count_;
  int64_t inner_;
  int64_t stride_;
};

bool IsInteger(double value) { return value == std::floor(value); }

bool AreScaledIntegers(const Channel& channel) {
  constexpr double kMostUnits = 512;  // A binomial filter of 7x7 fits, and trained weights of 16 bits do not.
  double unit = std::exp2(std::ilogb(channel.First()));
  double largest = 0;
  return channel.All([&](double magnitude) {
    while (magnitude <= kMostUnits * unit && !IsInteger(magnitude / unit)) unit /= 2;
    largest = std::max(largest, magnitude);
    return largest <= kMostUnits * unit;
  });
}

bool ShareAUnit(const Channel& channel) {
  constexpr int kMostUnits = 16;
  const double first = channel.First();
  for (int units_of_first = 1; units_of_first <= kMostUnits; ++units_of_first) {
    const auto is_multiple = [unit = first / units_of_first](double magnitude) {
      const double units = std::round(magnitude / unit);
      return units <= kMostUnits && std::abs(magnitude - units * unit) <= 0x1p-21 * magnitude;
    };
    if (channel.All(is_multiple)) return true;
  }
  return false;
}

}  // namespace

bool HasIntegerChannel(const Tensor& weights, int64_t channels, int64_t inner) {
  for (int64_t c = 0; c < channels; ++c) {
    const Channel channel(weights, channels, inner, c);
    if (channel.First() != 0 && (channel.All(IsInteger) || AreScaledIntegers(channel))) return true;
  }
  return false;
}

bool AreSmallMultiples(const Tensor& weights, int64_t channels, int64_t inner) {
  for (int64_t c = 0; c < channels; ++c) {
    if (!ShareAUnit(Channel(weights, channels, inner, c))) return false;
  }
  return true;
}

}  // namespace tfmini
