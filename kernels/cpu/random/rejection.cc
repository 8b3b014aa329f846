#include "kernels/cpu/random/rejection.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/cast.h"
#include "kernels/cpu/random/streams.h"

namespace tfmini {
namespace {

// The values of one counter at a time, handed out last first as TensorFlow does.
template <bool kNormal>
class Supply {
 public:
  explicit Supply(Philox& words) : words_(words) {}

  double operator()() {
    if (left_ == 0) {
      if constexpr (kNormal) {
        values_ = NextNormalPair<double>(words_);
      } else {
        values_ = {words_.NextDouble(), words_.NextDouble()};
      }
      left_ = values_.size();
    }
    return values_[--left_];
  }

 private:
  Philox& words_;
  std::array<double, 2> values_{};
  size_t left_ = 0;
};

// Marsaglia and Tsang (2000).
double Gamma(Philox& words, double alpha) {
  Supply<false> uniform(words);
  Supply<true> normal(words);
  if (alpha == 1) return -std::log1p(-uniform());
  const double d = alpha + (alpha < 1 ? 2.0 / 3 : -1.0 / 3);
  const double c = 1 / (3 * std::sqrt(d));
  for (;;) {
    const double x = normal();
    const double root = 1 + c * x;
    if (root <= 0) continue;
    const double v = root * root * root;
    const double u = uniform();
    if (u < 1 - 0.0331 * x * x * x * x || std::log(u) < x * x / 2 + d * (1 - v + std::log(v))) {
      return alpha < 1 ? d * v * std::pow(uniform(), 1 / alpha) : d * v;
    }
  }
}

// Knuth's product for small rates, and Hoermann's transformed rejection (1993) for the others.
double Poisson(Philox& words, double rate, double highest) {
  Supply<false> uniform(words);
  if (rate < 10) {
    const double floor = std::exp(-rate);
    int count = 0;
    for (double product = uniform(); product > floor; product *= uniform()) ++count;
    return count;
  }
  if (!std::isfinite(rate)) return rate;
  if (rate > highest) Fail("the rate {} is beyond {}, the largest value of the output's type", rate, highest);
  const double b = 0.931 + 2.53 * std::sqrt(rate);
  const double a = double(-0.059) + 0.02483 * b;
  for (;;) {
    const double u = uniform() - 0.5;
    const double v = uniform();
    const double margin = 0.5 - std::abs(u);
    const double k = std::floor((2 * a / margin + b) * u + rate + 0.43);
    if (k > highest) continue;
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return k;
    if (k < 0 || (margin < 0.013 && v > margin)) continue;
    int sign = 0;  // std::lgamma would write it to a global.
    const double log_factorial = lgamma_r(k + 1, &sign);
    const double height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
    if (std::log(height) <= -rate + k * std::log(rate) - log_factorial) return k;
  }
}

// A standard normal value in [low, high], after Robert (1995). Each proposal is accepted over a third of the time.
double BoundedNormal(Philox& words, double low, double high) {
  const double sign = high <= 0 ? -1 : 1;
  if (sign < 0) low = -std::exchange(high, -low);
  const double peak = std::max(low, 0.0);
  if (peak > 1e100) return sign * low;
  const bool narrow = (high - low) * std::max(peak, 1.0) < (low < 0 ? 2 : 1);
  const double decay = (peak + std::hypot(peak, 2.0)) / 2;
  for (;;) {
    double x = 0;
    double log_chance = 0;
    if (narrow) {
      x = low + (high - low) * words.NextDouble();
      log_chance = (peak - x) * (peak + x) / 2;
    } else if (low < 0) {
      x = NextNormalPair<double>(words)[0];
    } else {
      const double excess = -std::log1p(-words.NextDouble()) / decay;
      x = low + excess;
      log_chance = -std::pow(excess - 1 / decay, 2) / 2;
    }
    if (x >= low && x <= high && std::log(words.NextDouble()) <= log_chance) return sign * x;
  }
}

void Store(double value, Tensor& y, int64_t index) {
  CastElements(DType::kFloat64, &value, y.dtype(), static_cast<char*>(y.raw_data()) + index * DTypeSize(y.dtype()), 1);
}

// In the stream, the samples of one parameter follow each other.
template <class Draw>
void FillSamples(const Philox& stream, const Tensor& parameters, Tensor& y, Draw draw) {
  if (y.rank() < parameters.rank() ||
      SubShape(y.shape(), y.rank() - parameters.rank(), y.rank()) != parameters.shape()) {
    Fail("the shape {} does not end in the parameters' shape {}", y.shape(), parameters.shape());
  }
  for (int64_t i = 0; i < y.size(); ++i) {
    const int64_t which = i % parameters.size();
    const int64_t place = which * (y.size() / parameters.size()) + i / parameters.size();
    Philox words = stream.Skipped(place * kCountersForEachElement);
    Store(draw(words, RealAt(parameters, which)), y, i);
  }
}

}  // namespace

void FillGamma(const Philox& stream, const Tensor& alphas, Tensor& y) { FillSamples(stream, alphas, y, Gamma); }

void FillPoisson(const Philox& stream, const Tensor& rates, Tensor& y) {
  double highest = std::numeric_limits<double>::max();
  if (y.dtype() == DType::kFloat16) highest = 65504;
  if (y.dtype() == DType::kInt32) highest = std::numeric_limits<int32_t>::max();
  if (y.dtype() == DType::kInt64) highest = 0x1p63 - 1024;
  FillSamples(stream, rates, y, [=](Philox& words, double rate) { return Poisson(words, rate, highest); });
}

void FillBoundedNormal(const Philox& stream, std::span<const Tensor, 4> parameters, Tensor& y) {
  RequireMinRank(y, 1, "the output");
  for (const Tensor& parameter : parameters) {
    if (parameter.rank() > 1 || (parameter.size() != 1 && parameter.size() != y.dim(0))) {
      Fail("a parameter has shape {}, but needs 1 or {} values", parameter.shape(), y.dim(0));
    }
  }
  for (int64_t i = 0; i < y.size(); ++i) {
    const int64_t row = i / (y.size() / y.dim(0));
    const auto at = [&](int which) { return RealAt(parameters[which], row % parameters[which].size()); };
    const auto [mean, deviation, low, high] = std::array{at(0), at(1), at(2), at(3)};
    if (!(std::isfinite(mean) && std::isfinite(deviation) && deviation > 0 && low < high)) {
      Fail("mean {}, deviation {} and bounds [{}, {}] give no distribution", mean, deviation, low, high);
    }
    Philox words = stream.Skipped(i * kCountersForEachElement);
    const double x = BoundedNormal(words, (low - mean) / deviation, (high - mean) / deviation);
    Store(std::clamp(mean + deviation * x, low, high), y, i);
  }
}

}  // namespace tfmini
