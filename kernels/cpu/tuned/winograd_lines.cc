#include "kernels/cpu/tuned/winograd_lines.h"

#include "kernels/cpu/tuned/winograd_points.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/tuned/winograd_lines.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/tuned/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {
namespace {

using tuned::Finish;
using tuned::Lines;

template <int kPoints>
struct Constants {
  static constexpr int kPairs = kPoints / 2 - 1;

  constexpr Constants() {
    for (int pair = -1; pair < kPairs; ++pair) {
      for (int i = 0; i <= kPairs; ++i) q[pair + 1][i] = static_cast<float>(tuned::PairPolynomial(kPoints, pair)[i]);
      for (int i = 0; pair >= 0 && i < kPoints; ++i) {
        powers[pair][i] = static_cast<float>(tuned::Power(tuned::PairPoint(kPoints, pair), i));
      }
    }
  }

  float q[4][4] = {};  // Q, and then Q without each pair.
  float powers[3][tuned::kMaxPoints] = {};
};

// The sum of coefficients[i] * x[2 i], where the last coefficient is 1.
template <int kDegree>
HWY_INLINE Floats EveryOther(const float* coefficients, const Floats* x) {
  Floats sum = x[2 * kDegree];
  TFMINI_UNROLLED for (int64_t i = 0; i < kDegree; ++i) sum = hn::MulAdd(Splat(coefficients[i]), x[2 * i], sum);
  return sum;
}

template <int kPoints>
HWY_INLINE void TransformInput(const Floats* x, float* to, int64_t stride) {
  static constexpr Constants<kPoints> kTable;
  constexpr int kPairs = kTable.kPairs;
  if constexpr (kPoints == 1) {
    StoreAll(x[0], to);
  } else {
    StoreAll(EveryOther<kPairs>(kTable.q[0], x), to);
    TFMINI_UNROLLED for (int pair = 0; pair < kPairs; ++pair) {
      const Floats even = EveryOther<kPairs - 1>(kTable.q[pair + 1], x + 2);
      const Floats odd = EveryOther<kPairs - 1>(kTable.q[pair + 1], x + 1);
      StoreAll(hn::MulAdd(Splat(kTable.powers[pair][1]), odd, even), to + (2 * pair + 1) * stride);
      StoreAll(hn::NegMulAdd(Splat(kTable.powers[pair][1]), odd, even), to + (2 * pair + 2) * stride);
    }
    StoreAll(EveryOther<kPairs>(kTable.q[0], x + 1), to + (kPoints - 1) * stride);
  }
}

template <int kPoints, int kOutputs>
HWY_INLINE void TransformOutput(const float* from, int64_t stride, Floats* y) {
  static constexpr Constants<kPoints> kTable;
  y[0] = LoadAll(from);
  if constexpr (kPoints > 1) {
    y[kOutputs - 1] = LoadAll(from + (kPoints - 1) * stride);
    TFMINI_UNROLLED for (int pair = 0; pair < kTable.kPairs; ++pair) {
      const Floats plus = LoadAll(from + (2 * pair + 1) * stride);
      const Floats minus = LoadAll(from + (2 * pair + 2) * stride);
      const Floats both[2] = {hn::Add(plus, minus), hn::Sub(plus, minus)};
      y[0] = hn::Add(y[0], both[0]);
      TFMINI_UNROLLED for (int i = 1; i < kOutputs; ++i) {
        const Floats power = Splat(kTable.powers[pair][i]);
        y[i] = pair == 0 && i + 1 < kOutputs ? hn::Mul(power, both[i % 2]) : hn::MulAdd(power, both[i % 2], y[i]);
      }
    }
  }
}

// In each of these, the last vector of channels may overlap the one before.
template <int kPoints>
void Input(const float* const* starts, int64_t offset, int64_t lines, int64_t channels, const Lines<float>& target) {
  const Lines<float> to = target;
  for (int64_t line = 0; line < lines; ++line, starts += kPoints) {
    const float* from[kPoints];
    TFMINI_UNROLLED for (int i = 0; i < kPoints; ++i) from[i] = starts[i] + offset;
    for (int64_t next = 0; next < channels; next += kMaxLanes) {
      const int64_t c = HWY_MIN(next, channels - kMaxLanes);
      Floats x[kPoints];
      TFMINI_UNROLLED for (int i = 0; i < kPoints; ++i) x[i] = LoadAll(from[i] + c);
      TransformInput<kPoints>(x, to.data + line * to.line_stride + c, to.stride);
    }
  }
}

template <int kPoints, int kOutputs>
void Output(const Lines<const float>& source, int64_t lines, int64_t channels, const Lines<float>& target) {
  const Lines<const float> from = source;
  const Lines<float> to = target;
  for (int64_t line = 0; line < lines; ++line) {
    for (int64_t next = 0; next < channels; next += kMaxLanes) {
      const int64_t c = HWY_MIN(next, channels - kMaxLanes);
      Floats y[kOutputs];
      TransformOutput<kPoints, kOutputs>(from.data + line * from.line_stride + c, from.stride, y);
      TFMINI_UNROLLED for (int i = 0; i < kOutputs; ++i) {
        StoreAll(y[i], to.data + line * to.line_stride + i * to.stride + c);
      }
    }
  }
}

template <int kPoints, int kOutputs>
void LastOutput(const Lines<const float>& source, int64_t lines, int64_t channels, const Lines<float>& target,
                int64_t kept, const Finish& finish) {
  const Lines<const float> from = source;
  const Lines<float> to = target;
  const float* const biases = finish.bias;
  const float* const addend = finish.addend;
  const Floats low = LowerBound(finish.activation);
  const Floats high = UpperBound(finish.activation);
  for (int64_t line = 0; line < lines; ++line) {
    for (int64_t next = 0; next < channels; next += kMaxLanes) {
      const int64_t c = HWY_MIN(next, channels - kMaxLanes);
      Floats y[kOutputs];
      TransformOutput<kPoints, kOutputs>(from.data + line * from.line_stride + c, from.stride, y);
      const Floats bias = biases != nullptr ? LoadAll(biases + c) : Splat(0);
      TFMINI_UNROLLED for (int i = 0; i < kOutputs; ++i) {
        if (i >= kept) break;
        const int64_t at = line * to.line_stride + i * to.stride + c;
        const Floats biased = hn::Add(y[i], bias);
        StoreAll(Clamped(addend != nullptr ? hn::Add(biased, LoadAll(addend + at)) : biased, low, high), to.data + at);
      }
    }
  }
}

template <int kPoints, int kTaps>
constexpr tuned::LineKernels kKernels = {Input<kPoints>, Output<kPoints, kPoints - kTaps + 1>,
                                         LastOutput<kPoints, kPoints - kTaps + 1>};

}  // namespace

tuned::LineKernels ChooseLineKernels(int points, int taps) {
  if (points == 1) return kKernels<1, 1>;
  if (points == 4) return kKernels<4, 3>;
  if (points == 6) return taps == 3 ? kKernels<6, 3> : kKernels<6, 5>;
  return taps == 3 ? kKernels<8, 3> : taps == 5 ? kKernels<8, 5> : kKernels<8, 7>;
}

void FilterLines(const Lines<const float>& from, int64_t lines, int64_t count, const float* factors, int taps,
                 int points, const Lines<float>& to) {
  constexpr int kVectors = 8;
  for (int64_t line = 0; line < lines; ++line) {
    for (int64_t point = 0; point < points; ++point) {
      float* target = to.data + line * to.line_stride + point * to.stride;
      for (int64_t c = 0; c < count; c += kVectors * kMaxLanes) {
        Floats sums[kVectors];
        TFMINI_UNROLLED for (Floats& sum : sums) sum = Splat(0);
        for (int64_t tap = 0; tap < taps; ++tap) {
          if (factors[point * taps + tap] == 0) continue;
          const Floats factor = Splat(factors[point * taps + tap]);
          const float* source = from.data + line * from.line_stride + tap * from.stride + c;
          TFMINI_UNROLLED for (int v = 0; v < kVectors; ++v)
              AddProduct(sums[v], factor, LoadAll(source + v * kMaxLanes));
        }
        TFMINI_UNROLLED for (int v = 0; v < kVectors; ++v) StoreAll(sums[v], target + c + v * kMaxLanes);
      }
    }
  }
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(ChooseLineKernels);
HWY_EXPORT(FilterLines);

tuned::LineKernels tuned::LineKernelsFor(int points, int taps) {
  return HWY_DYNAMIC_DISPATCH(ChooseLineKernels)(points, taps);
}

void tuned::TransformFilterLines(const Lines<const float>& from, int64_t lines, int64_t count, const float* factors,
                                 int taps, int points, const Lines<float>& to) {
  HWY_DYNAMIC_DISPATCH(FilterLines)(from, lines, count, factors, taps, points, to);
}

}  // namespace tfmini
#endif
