#include "kernels/cpu/audio/fourier_lanes.h"

#include <algorithm>
#include <bit>
#include <numbers>

#include "core/shapes.h"
#include "core/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/audio/fourier_lanes.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/tuned/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR
namespace {

constexpr int kLargestRadix = 13;

// One element of each line.
struct Point {
  // GCC compiles an implicit constructor without the target's options, which NEON's vectors need.
  HWY_INLINE Point() {}
  HWY_INLINE Point(Floats re, Floats im) : re(re), im(im) {}

  Floats re;
  Floats im;
};

HWY_INLINE Point Plus(Point a, Point b) { return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)}; }
HWY_INLINE Point Minus(Point a, Point b) { return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)}; }
HWY_INLINE Point TimesMinusI(Point a) { return {a.im, hn::Neg(a.re)}; }
HWY_INLINE Point Conjugate(Point a) { return {a.re, hn::Neg(a.im)}; }
HWY_INLINE Point Scaled(Point a, float factor) { return {hn::Mul(a.re, Splat(factor)), hn::Mul(a.im, Splat(factor))}; }
HWY_INLINE Point Times(Point a, std::complex<float> b) {
  return {hn::NegMulAdd(a.im, Splat(b.imag()), hn::Mul(a.re, Splat(b.real()))),
          hn::MulAdd(a.re, Splat(b.imag()), hn::Mul(a.im, Splat(b.real())))};
}

HWY_INLINE void Transpose(Floats* rows) {
  TFMINI_UNROLLED for (int64_t round = 1; round < kMaxLanes; round *= 2) {
    Floats next[kMaxLanes];
    TFMINI_UNROLLED for (int64_t i = 0; i < kMaxLanes / 2; ++i) {
      next[i] = hn::ConcatEven(kFloats, rows[2 * i + 1], rows[2 * i]);
      next[kMaxLanes / 2 + i] = hn::ConcatOdd(kFloats, rows[2 * i + 1], rows[2 * i]);
    }
    TFMINI_UNROLLED for (int64_t i = 0; i < kMaxLanes; ++i) rows[i] = next[i];
  }
}

// The transform of `radix` values, in place. roots[j * step] is exp(-2 pi i j / radix).
template <int kRadix>
HWY_INLINE void Butterfly(Point* x, int radix, const std::complex<float>* roots, int64_t step) {
  if constexpr (kRadix == 2) {
    const Point sum = Plus(x[0], x[1]);
    x[1] = Minus(x[0], x[1]);
    x[0] = sum;
  } else if constexpr (kRadix == 4) {
    const Point even[] = {Plus(x[0], x[2]), Minus(x[0], x[2])};
    const Point odd[] = {Plus(x[1], x[3]), TimesMinusI(Minus(x[1], x[3]))};
    TFMINI_UNROLLED for (int j = 0; j < 2; ++j) {
      x[j] = Plus(even[j], odd[j]);
      x[j + 2] = Minus(even[j], odd[j]);
    }
  } else {
    // Elements j and radix - j meet conjugate roots.
    Point sums[kLargestRadix / 2 + 1];
    Point differences[kLargestRadix / 2 + 1];
    const Point first = x[0];
    for (int j = 1; 2 * j < radix; ++j) {
      sums[j] = Plus(x[j], x[radix - j]);
      differences[j] = TimesMinusI(Minus(x[j], x[radix - j]));
      x[0] = Plus(x[0], sums[j]);
    }
    for (int k = 1; 2 * k < radix; ++k) {
      Point even = first;
      Point odd = {Splat(0), Splat(0)};
      for (int j = 1; 2 * j < radix; ++j) {
        const std::complex<float> root = roots[j * k % radix * step];
        even = Plus(even, Scaled(sums[j], root.real()));
        odd = Minus(odd, Scaled(differences[j], root.imag()));
      }
      x[k] = Plus(even, odd);
      x[radix - k] = Minus(even, odd);
    }
  }
}

void Decimate(const LanePlan& plan, size_t level, const Point* from, int64_t stride, int64_t count, Point* to);

// Joins the transforms of the interleaved parts of `count` points. A kRadix of 0 stands for any odd one.
template <int kRadix>
HWY_NOINLINE void Join(const LanePlan& plan, size_t level, const Point* from, int64_t stride, int64_t count,
                       Point* to) {
  const int radix = kRadix != 0 ? kRadix : plan.radices[level];
  const int64_t part = count / radix;
  const int64_t step = plan.length == plan.points ? stride : 2 * stride;
  const std::complex<float>* const roots = plan.roots.data();
  for (int j = 0; j < radix && part > 1; ++j)
    Decimate(plan, level + 1, from + j * stride, stride * radix, part, to + j * part);
  for (int64_t k = 0; k < part; ++k) {
    Point x[kRadix != 0 ? kRadix : kLargestRadix];
    TFMINI_UNROLLED for (int j = 0; j < radix; ++j) {
      x[j] = part == 1 ? from[j * stride] : to[k + j * part];
      if (j > 0 && k > 0) x[j] = Times(x[j], roots[j * k * step]);
    }
    Butterfly<kRadix>(x, radix, roots, part * step);
    TFMINI_UNROLLED for (int j = 0; j < radix; ++j) to[k + j * part] = x[j];
  }
}

void Decimate(const LanePlan& plan, size_t level, const Point* from, int64_t stride, int64_t count, Point* to) {
  const int radix = plan.radices[level];
  (radix == 4   ? Join<4>
   : radix == 2 ? Join<2>
   : radix == 3 ? Join<3>
   : radix == 5 ? Join<5>
                : Join<0>)(plan, level, from, stride, count, to);
}

// Between the transform of a real line's pairs and the first half of the line's own. The way back gives the conjugate.
void Untangle(const LanePlan& plan, bool is_inverse, Point* x) {
  const int64_t half = plan.points;
  if (is_inverse) {
    x[0].im = x[half].im = Splat(0);
  } else {
    x[half] = x[0];
  }
  for (int64_t k = 0; 2 * k <= half; ++k) {
    const Point a = is_inverse ? Conjugate(x[k]) : x[k];
    const Point b = is_inverse ? x[half - k] : Conjugate(x[half - k]);
    const Point even = Scaled(Plus(a, b), 0.5F);
    const Point odd = Times(TimesMinusI(Minus(a, b)), plan.roots[k] * 0.5F);
    x[k] = Plus(even, odd);
    x[half - k] = Conjugate(Minus(even, odd));
  }
}

// Some lines of floats, in which a complex number counts as two.
template <class T>
struct Group {
  // Whether the lanes' elements lie side by side.
  bool is_dense() const {
    return count == kMaxLanes && starts[kMaxLanes - 1] == starts[0] + 2 * (kMaxLanes - 1) && step > 2;
  }

  T* starts[kMaxLanes];  // Spare lanes repeat the last line.
  int64_t count;
  int64_t step;  // From a complex number to the next.
};

void Read(const Group<const float>& lines, int64_t floats, Floats* to) {
  if (lines.step == 2) {
    for (int64_t next = 0; next < floats; next += kMaxLanes) {
      const int64_t at = HWY_MAX(HWY_MIN(next, floats - kMaxLanes), 0);
      Floats square[kMaxLanes];
      TFMINI_UNROLLED for (int64_t i = 0; i < kMaxLanes; ++i) {
        square[i] = floats >= kMaxLanes ? LoadAll(lines.starts[i] + at) : LoadFirst(lines.starts[i], floats);
      }
      Transpose(square);
      TFMINI_UNROLLED for (int64_t i = 0; i < kMaxLanes; ++i) to[at + i] = square[i];
    }
    return;
  }
  const bool is_dense = lines.is_dense();
  for (int64_t at = 0; at < floats / 2 * lines.step; at += lines.step, to += 2) {
    float pairs[2 * kMaxLanes];
    for (int64_t i = 0; i < kMaxLanes && !is_dense; ++i) std::copy_n(lines.starts[i] + at, 2, pairs + 2 * i);
    hn::LoadInterleaved2(kFloats, is_dense ? lines.starts[0] + at : pairs, to[0], to[1]);
  }
}

void Write(const Floats* from, int64_t floats, const Group<float>& lines) {
  if (lines.step == 2) {
    for (int64_t next = 0; next < floats; next += kMaxLanes) {
      const int64_t at = HWY_MAX(HWY_MIN(next, floats - kMaxLanes), 0);
      Floats square[kMaxLanes];
      TFMINI_UNROLLED for (int64_t i = 0; i < kMaxLanes; ++i) square[i] = from[at + i];
      Transpose(square);
      TFMINI_UNROLLED for (int64_t i = 0; i < kMaxLanes; ++i) {
        floats >= kMaxLanes ? StoreAll(square[i], lines.starts[i] + at)
                            : StoreFirst(square[i], lines.starts[i], floats);
      }
    }
    return;
  }
  const bool is_dense = lines.is_dense();
  for (int64_t at = 0; at < floats / 2 * lines.step; at += lines.step, from += 2) {
    float pairs[2 * kMaxLanes];
    hn::StoreInterleaved2(from[0], from[1], kFloats, is_dense ? lines.starts[0] + at : pairs);
    for (int64_t i = 0; i < kMaxLanes && !is_dense; ++i) std::copy_n(pairs + 2 * i, 2, lines.starts[i] + at);
  }
}

template <class T>
Group<T> GroupOf(T* data, FourierLines lines, int64_t element_floats, int64_t first, int64_t count) {
  Group<T> group = {{}, count, 2 * lines.inner};
  for (int64_t i = 0; i < kMaxLanes; ++i)
    group.starts[i] = data + lines.Start(first + HWY_MIN(i, count - 1)) * element_floats;
  return group;
}

}  // namespace

// An inverse transform is the conjugate of the forward one of the conjugate.
void TransformLanes(const LanePlan& plan, const float* x, FourierLines from, float* y, FourierLines to, int64_t first,
                    int64_t count, float* memory, int64_t buffer_floats) {
  using enum Transform;
  const Transform transform = plan.transform;
  auto* const given = reinterpret_cast<Point*>(memory);
  auto* const found = reinterpret_cast<Point*>(memory + buffer_floats);
  const int64_t x_floats = transform == kForwardReal ? 1 : 2;
  const int64_t y_floats = transform == kInverseReal ? 1 : 2;
  const int64_t needed = 2 * plan.points + (transform == kInverseReal ? 2 : 0);
  const int64_t present = HWY_MIN(needed, from.size * x_floats);
  Read(GroupOf(x, from, x_floats, first, count), present, &given->re);
  std::fill(memory + present * kMaxLanes, memory + needed * kMaxLanes, 0.0F);
  if (transform == kInverseReal) Untangle(plan, /*is_inverse=*/true, given);
  for (int64_t k = 0; transform == kInverse && k < plan.points; ++k) given[k] = Conjugate(given[k]);
  Decimate(plan, 0, given, 1, plan.points, found);
  if (transform == kForwardReal) Untangle(plan, /*is_inverse=*/false, found);
  for (int64_t k = 0; (transform == kInverse || transform == kInverseReal) && k < plan.points; ++k) {
    found[k] = Scaled(Conjugate(found[k]), 1 / static_cast<float>(plan.points));
  }
  Write(&found->re, to.size * y_floats, GroupOf(y, to, y_floats, first, count));
}
#else
void TransformLanes(const LanePlan&, const float*, FourierLines, float*, FourierLines, int64_t, int64_t, float*,
                    int64_t) {}
#endif

int64_t FourierLaneCount() { return kMaxLanes; }

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {
namespace {

HWY_EXPORT(TransformLanes);
HWY_EXPORT(FourierLaneCount);

bool IsReal(Transform transform) {
  return transform == Transform::kForwardReal || transform == Transform::kInverseReal;
}

std::vector<int> RadicesOf(int64_t points) {
  std::vector<int> radices;
  for (const int radix : {4, 2, 3, 5, 7, 11, 13}) {
    for (; points % radix == 0; points /= radix) radices.insert(radices.begin(), radix);
  }
  return radices;
}

}  // namespace

bool LanePlan::Suits(Transform transform, int64_t length, int64_t inner, int64_t lines) {
  constexpr int64_t kLongest = 16384;
  if (HWY_DYNAMIC_DISPATCH(FourierLaneCount)() < 4 || length < 4 || length > kLongest || lines < 2) return false;
  if (IsReal(transform) && (inner != 1 || length % 2 != 0)) return false;
  for (const int prime : {2, 3, 5, 7, 11, 13}) {
    while (length % prime == 0) length /= prime;
  }
  return length == 1;
}

LanePlan::LanePlan(Transform transform, int64_t length)
    : transform(transform),
      length(length),
      points(IsReal(transform) ? length / 2 : length),
      radices(RadicesOf(points)) {
  for (int64_t k = 0; k < length; ++k) {
    roots.emplace_back(std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length)));
  }
}

void LanePlan::Run(const KernelContext& context, const Tensor& x, FourierLines from, Tensor& y, FourierLines to) const {
  const int64_t lanes = HWY_DYNAMIC_DISPATCH(FourierLaneCount)();
  const int64_t lines = y.size() / to.size;
  const int64_t groups = CeilDiv(lines, lanes);
  const int64_t buffer_floats = (2 * points + 2 + lanes) * lanes;
  Tensor scratch = context.Scratch(DType::kFloat32, {std::min<int64_t>(MaxThreads(), groups), 2, buffer_floats});
  auto* const memory = scratch.data<float>();
  const auto cost = static_cast<double>(points * (16 + 3 * std::bit_width(static_cast<uint64_t>(points))));
  ParallelFor(groups, cost, [&, results = FloatsOf(y)](int64_t begin, int64_t end) {
    for (int64_t first = begin * lanes; first < end * lanes; first += lanes) {
      HWY_DYNAMIC_DISPATCH(TransformLanes)
      (*this, FloatsOf(x), from, results, to, first, std::min(lanes, lines - first),
       memory + ThreadIndex() * 2 * buffer_floats, buffer_floats);
    }
  });
}

}  // namespace tfmini
#endif
