#include "kernels/cpu/nn/channel_math.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/nn/channel_math.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/math/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {
namespace {

// Calls body(tag, channel) with whole vectors, and then with single lanes for what is left.
template <class Body>
HWY_INLINE void AcrossChannels(int64_t channels, const Body& body) {
  int64_t c = 0;
  for (; c + LaneCount() <= channels; c += LaneCount()) body(kFloats, c);
  for (; c < channels; ++c) body(hn::CappedTag<float, 1>(), c);
}

// x / base^beta. Nearly every model has one of two exponents, for which square roots will do.
HWY_INLINE Floats OverPower(Floats x, Floats base, float beta) {
  const Floats root = hn::Sqrt(base);
  if (beta == 0.5F) return hn::Div(x, root);
  if (beta == 0.75F) return hn::Div(x, hn::Mul(root, hn::Sqrt(root)));
  if (beta == 1) return hn::Div(x, base);
  if (hn::AllTrue(kFloats, hn::And(hn::Gt(base, Splat(0)), hn::Lt(base, Splat(kInfinity))))) {
    return hn::Mul(x, Exp(hn::Mul(Log(base), Splat(-beta))));
  }
  float powers[kMaxLanes];
  StoreAll(base, powers);
  for (float& power : powers) power = std::pow(power, -beta);
  return hn::Mul(x, LoadAll(powers));
}

}  // namespace

void SumSquaredDeviations(const float* x, const float* mean, int64_t rows, int64_t channels, float* sums) {
  std::fill_n(sums, channels, 0.0F);
  for (int64_t row = 0; row < rows; ++row, x += channels) {
    AcrossChannels(channels, [=](auto tag, int64_t c) HWY_ATTR {
      const auto deviation = hn::Sub(hn::LoadU(tag, x + c), hn::LoadU(tag, mean + c));
      hn::StoreU(hn::MulAdd(deviation, deviation, hn::LoadU(tag, sums + c)), tag, sums + c);
    });
  }
}

void NormalizeChannels(const float* x, const ChannelAffine& affine, int64_t rows, int64_t channels, float* y) {
  for (int64_t row = 0; row < rows; ++row, x += channels, y += channels) {
    AcrossChannels(channels, [=](auto tag, int64_t c) HWY_ATTR {
      const auto deviation = hn::Sub(hn::LoadU(tag, x + c), hn::LoadU(tag, affine.mean + c));
      hn::StoreU(hn::MulAdd(deviation, hn::LoadU(tag, affine.gain + c), hn::LoadU(tag, affine.offset + c)), tag, y + c);
    });
  }
}

// `scratch` holds a row's squares between margins of zeros.
void NormalizeLocally(const float* x, const LocalResponse& response, int64_t rows, int64_t channels, float* scratch,
                      float* y) {
  const auto [radius, bias, alpha, beta] = response;
  std::fill_n(scratch, LocalResponseScratch(channels, radius), 0.0F);
  for (int64_t row = 0; row < rows; ++row, x += channels, y += channels) {
    AcrossChannels(channels, [x, squares = scratch + radius](auto tag, int64_t c) HWY_ATTR {
      hn::StoreU(hn::Mul(hn::LoadU(tag, x + c), hn::LoadU(tag, x + c)), tag, squares + c);
    });
    for (int64_t c = 0; c < channels; c += LaneCount()) {
      Floats sum = LoadAll(scratch + c);
      for (int64_t shift = 1; shift <= 2 * radius; ++shift) sum = hn::Add(sum, LoadAll(scratch + c + shift));
      const Floats base = hn::MulAdd(sum, Splat(alpha), Splat(bias));
      if (c + LaneCount() <= channels) {
        StoreAll(OverPower(LoadAll(x + c), base, beta), y + c);
      } else {
        StoreFirst(OverPower(LoadFirst(x + c, channels - c), base, beta), y + c, channels - c);
      }
    }
  }
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(SumSquaredDeviations);
HWY_EXPORT(NormalizeChannels);
HWY_EXPORT(NormalizeLocally);

void SumSquaredDeviations(const float* x, const float* mean, int64_t rows, int64_t channels, float* sums) {
  HWY_DYNAMIC_DISPATCH(SumSquaredDeviations)(x, mean, rows, channels, sums);
}

void NormalizeChannels(const float* x, const ChannelAffine& affine, int64_t rows, int64_t channels, float* y) {
  HWY_DYNAMIC_DISPATCH(NormalizeChannels)(x, affine, rows, channels, y);
}

// The spare floats take the last vector's overhang, and keep the threads' memory in different cache lines.
int64_t LocalResponseScratch(int64_t channels, int64_t radius) {
  constexpr int64_t kSpare = 64;
  return channels + 2 * radius + kSpare;
}

void NormalizeLocally(const float* x, const LocalResponse& response, int64_t rows, int64_t channels, float* scratch,
                      float* y) {
  HWY_DYNAMIC_DISPATCH(NormalizeLocally)(x, response, rows, channels, scratch, y);
}

}  // namespace tfmini
#endif
