// Winograd's minimal filtering along one axis: `points` inputs and a filter of `taps` give points - taps + 1 outputs
// with `points` multiplications.
//
// The points are 0, pairs +a and -a, and infinity, in that order. Let Q(z) be the product of z - a^2 over the pairs. An
// input is transformed by the coefficients of the polynomial that vanishes at all other finite points, a filter by its
// value at the point over that polynomial's, and a result by the point's powers.
#pragma once

#include <array>

namespace tfmini::tuned {

inline constexpr int kMaxPoints = 8;

// Among the choices that are exact in float32, these keep the rounding error low.
constexpr double PairPoint(int points, int pair) {
  constexpr double kPairs[3][3] = {{1}, {0.625, 1.5}, {0.5, 1, 2}};
  return kPairs[points / 2 - 2][pair];
}

// The coefficients of Q, lowest power first, without the factor of pair `skipped`.
constexpr std::array<double, kMaxPoints / 2> PairPolynomial(int points, int skipped) {
  std::array<double, kMaxPoints / 2> q = {1};
  for (int pair = 0; pair < points / 2 - 1; ++pair) {
    if (pair == skipped) continue;
    const double square = PairPoint(points, pair) * PairPoint(points, pair);
    for (int i = kMaxPoints / 2 - 1; i >= 0; --i) q[i] = (i > 0 ? q[i - 1] : 0) - square * q[i];
  }
  return q;
}

constexpr double Power(double base, int exponent) { return exponent == 0 ? 1 : base * Power(base, exponent - 1); }

// What `tap` of a filter contributes to `point`.
constexpr double FilterFactor(int points, int taps, int point, int tap) {
  if (point == points - 1) return tap == taps - 1 ? 1 : 0;
  if (point == 0) return tap == 0 ? 1 / PairPolynomial(points, -1)[0] : 0;
  const int pair = (point - 1) / 2;
  const double a = PairPoint(points, pair) * (point % 2 == 1 ? 1 : -1);
  double others = 0;
  for (int i = 0; i < kMaxPoints / 2; ++i) others += PairPolynomial(points, pair)[i] * Power(a, 2 * i);
  return Power(a, tap) / (2 * a * a * others);
}

}  // namespace tfmini::tuned
