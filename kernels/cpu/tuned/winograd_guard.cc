#include "kernels/cpu/tuned/winograd_guard.h"

#include <atomic>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/threads.h"
#include "kernels/cpu/tuned/flush.h"
#include "kernels/cpu/tuned/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/tuned/winograd_guard.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/tuned/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {

using tuned::FilterProfile;
using tuned::kWeightLevels;
using tuned::Source;
using tuned::Span;

namespace {

// Lane i of the result is the sum of the lanes of vectors[i], which are lost.
HWY_INLINE Floats SumsOfLanes(Floats* vectors) {
#if HWY_TARGET != HWY_SCALAR
  TFMINI_UNROLLED for (int64_t count = kMaxLanes / 2; count > 0; count /= 2) {
    TFMINI_UNROLLED for (int64_t i = 0; i < count; ++i) {
      const Floats low = vectors[2 * i];
      const Floats high = vectors[2 * i + 1];
      vectors[i] = hn::Add(hn::ConcatEven(kFloats, high, low), hn::ConcatOdd(kFloats, high, low));
    }
  }
#endif
  return vectors[0];
}

}  // namespace

// For each pixel, the sum of |x| times the channels' means, and the sum of the squares of x times their peaks. The
// second is never too small: it is infinite in place of a NaN, and makes up for what underflows.
void MeasurePixels(const FilterProfile& profile, std::span<const Source::Part> input, Span pixels, float* sums,
                   float* squares) {
  const Floats underflow = Splat(static_cast<float>(profile.channel_means.size()) * std::numeric_limits<float>::min());
  for (int64_t first = pixels.begin; first < pixels.end; first += kMaxLanes, sums += kMaxLanes, squares += kMaxLanes) {
    const int64_t count = HWY_MIN(kMaxLanes, pixels.end - first);
    Floats pixel_sums[kMaxLanes];
    Floats pixel_squares[kMaxLanes];
    const float* means = profile.channel_means.data();
    const float* peaks = profile.channel_peaks.data();
    TFMINI_UNROLLED for (int64_t i = 0; i < kMaxLanes; ++i) pixel_sums[i] = pixel_squares[i] = Splat(0);
    for (const Source::Part& part : input) {
      const int64_t channels = part.channels;
      const float* x = part.data + first * channels;
      for (int64_t i = 0; i < count; ++i, x += channels) {
        Floats sum = pixel_sums[i];
        Floats square = pixel_squares[i];
        const auto add = [&](Floats values, int64_t c) HWY_ATTR {
          const Floats peak = hn::Mul(values, LoadAll(peaks + c));
          sum = hn::MulAdd(hn::Abs(values), LoadAll(means + c), sum);
          square = hn::MulAdd(peak, peak, square);
        };
        int64_t c = 0;
        for (; c + kMaxLanes <= channels; c += kMaxLanes) add(LoadAll(x + c), c);
        if (const int64_t last = channels - kMaxLanes; c < channels) {
          add(hn::IfThenZeroElse(hn::FirstN(kFloats, c - last), LoadAll(x + last)), last);
        }
        pixel_sums[i] = sum;
        pixel_squares[i] = square;
      }
      means += channels;
      peaks += channels;
    }
    const Floats sum = SumsOfLanes(pixel_sums);
    const Floats total = SumsOfLanes(pixel_squares);
    const Floats square =
        hn::IfThenElse(hn::Lt(total, Splat(kInfinity)),
                       hn::Add(total, hn::IfThenElseZero(hn::Gt(sum, Splat(0)), underflow)), Splat(kInfinity));
    count == kMaxLanes ? StoreAll(sum, sums) : StoreFirst(sum, sums, count);
    count == kMaxLanes ? StoreAll(square, squares) : StoreFirst(square, squares, count);
  }
}

// The size of the largest pixel in each column of `rows` lines, where a pixel takes in the `slices` behind it. Terms of
// mixed signs add up to about their norm, and terms of one sign to their sum. It works in whole vectors.
void SizeColumns(const float* sums, const float* squares, int64_t rows, int64_t row_stride, int64_t slices,
                 int64_t slice_stride, int64_t count, float* sizes) {
  for (int64_t x = 0; x < count; x += kMaxLanes) {
    Floats largest_sum = Splat(0);
    Floats largest_square = Splat(0);
    for (int64_t y = 0; y < rows; ++y) {
      Floats sum = Splat(0);
      Floats square = Splat(0);
      for (int64_t z = 0, at = x + y * row_stride; z < slices; ++z, at += slice_stride) {
        sum = hn::Add(sum, LoadAll(sums + at));
        square = hn::Add(square, LoadAll(squares + at));
      }
      largest_sum = hn::Max(largest_sum, sum);
      largest_square = hn::Max(largest_square, square);
    }
    const Floats norm = hn::Sqrt(largest_square);
    const Floats by_sum = hn::Mul(largest_sum, Splat(2.5F));
    StoreAll(hn::IfThenElse(hn::Gt(by_sum, norm), by_sum, norm), sizes + x);
  }
}

// Flags those of `count` consecutive windows for which a lower bound on the sum of |x w| is less than `needed`, and
// returns how many they are. `taps` has the place of each tap. It reads in whole vectors.
int64_t FlagWindows(const FilterProfile& profile, const int64_t* taps, const float* sums, const float* squares,
                    const float* needed, int64_t count, bool* unfit) {
  int64_t found = 0;
  std::fill_n(unfit, count, false);
  for (int64_t first = 0; first < count; first += kMaxLanes) {
    Floats sum = Splat(0);
    Floats square = Splat(0);
    for (size_t tap = 0; tap < profile.tap_means.size(); ++tap) {
      sum = hn::MulAdd(LoadAll(sums + first + taps[tap]), Splat(profile.tap_means[tap]), sum);
      square = hn::Add(square, LoadAll(squares + first + taps[tap]));
    }
    const Floats norm = hn::Sqrt(square);
    Floats bound = Splat(0);
    for (size_t level = 0; level < kWeightLevels.size(); ++level) {
      const Floats at_level = hn::Mul(sum, Splat(kWeightLevels[level]));
      bound = hn::Max(bound, hn::NegMulAdd(norm, Splat(profile.shortfalls[level]), at_level));
    }
    bound = hn::IfThenElseZero(hn::Lt(norm, Splat(kInfinity)), bound);
    const auto falls_short =
        hn::And(hn::Lt(bound, LoadAll(needed + first)), hn::FirstN(kFloats, HWY_MIN(kMaxLanes, count - first)));
    if (hn::AllFalse(kFloats, falls_short)) continue;
    float flags[kMaxLanes];
    StoreAll(hn::IfThenElseZero(falls_short, Splat(1)), flags);
    for (int64_t i = 0; i < HWY_MIN(kMaxLanes, count - first); ++i) unfit[first + i] = flags[i] != 0;
    found += static_cast<int64_t>(hn::CountTrue(kFloats, falls_short));
  }
  return found;
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(MeasurePixels);
HWY_EXPORT(SizeColumns);
HWY_EXPORT(FlagWindows);

namespace tuned {
namespace {

// The error that an output may have, in units of float32's epsilon times the lower bound on its terms.
constexpr float kAllowedError = 4096;

// A tile's largest error, in units of epsilon times the size of its largest pixel. Each axis adds the factor by which
// its transforms magnify independent errors, and the products' sums have up to 256 terms in a row.
float ErrorOfTile(WinogradTile tile, int64_t channels) {
  const auto growth = [](int points) { return points == 8 ? 6.8F : points == 6 ? 2.9F : points == 4 ? 1.3F : 1; };
  return growth(tile.rows) * growth(tile.columns) * std::sqrt(static_cast<float>(std::min<int64_t>(channels, 256))) / 2;
}

// With its padding, widened to whole tiles.
int64_t CoveredInput(const TiledAxis& axis) {
  return RoundUp(axis.output, axis.outputs * axis.dilation) + (axis.filter - 1) * axis.dilation;
}

// Keeps its figures in planes that are laid out like the input as the tiles cover it.
class Guard {
 public:
  Guard(const KernelContext& context, const WindowGeometry& geometry, WinogradTile tile, const FilterProfile& profile)
      : batch_(geometry.batch),
        slices_(geometry.axes[0]),
        rows_(geometry.axes[1], tile.rows),
        columns_(geometry.axes[2], tile.columns),
        profile_(profile),
        least_share_(ErrorOfTile(tile, slices_.filter * geometry.in_channels) / kAllowedError),
        planes_(context.Scratch(DType::kFloat32, {2, lines() * stride_ + VectorWidth()})),
        sums_(planes_.data<float>()),
        squares_(sums_ + planes_.dim(1)),
        taps_(context.Scratch(DType::kInt64, {geometry.taps()})) {
    for (float* plane : {sums_, squares_}) std::fill_n(plane + lines() * stride_, VectorWidth(), 0.0F);
    auto* tap = taps_.data<int64_t>();
    for (int64_t z = 0; z < slices_.filter; ++z) {
      for (int64_t y = 0; y < rows_.filter; ++y) {
        for (int64_t x = 0; x < columns_.filter; ++x)
          *tap++ = (z * height_ + y * rows_.dilation) * stride_ + x * columns_.dilation;
      }
    }
  }

  int64_t lines() const { return batch_ * depth_ * height_; }
  int64_t stride() const { return stride_; }
  // Rows of tiles.
  int64_t bands() const { return batch_ * slices_.output * rows_.tiles; }

  // Fills in a range of the planes.
  void Measure(std::span<const Source::Part> input, Span places) const {
    for (float* plane : {sums_, squares_}) std::fill(plane + places.begin, plane + places.end, 0.0F);
    for (int64_t line = places.begin / stride_; line * stride_ < places.end; ++line) {
      const int64_t y = line % height_ - rows_.pad_before;
      const int64_t z = line / height_ % depth_ - slices_.pad_before;
      if (y < 0 || y >= rows_.input || z < 0 || z >= slices_.input) continue;
      const int64_t start = line * stride_ + columns_.pad_before;
      const Span some = {std::max(start, places.begin), std::min(start + columns_.input, places.end)};
      const int64_t shift = ((line / height_ / depth_ * slices_.input + z) * rows_.input + y) * columns_.input - start;
      HWY_DYNAMIC_DISPATCH(MeasurePixels)
      (profile_, input, {some.begin + shift, some.end + shift}, sums_ + some.begin, squares_ + some.begin);
    }
  }

  // Writes a flag for each output in one row of tiles, and returns how many it has set. `sizes` and `needed` have room
  // for a line and a vector.
  int64_t Judge(int64_t band, float* sizes, float* needed, bool* unfit) const {
    const int64_t slice = band / rows_.tiles;
    const int64_t top = rows_.First(band % rows_.tiles);
    const int64_t start = ((slice / slices_.output * depth_ + slice % slices_.output) * height_ + top) * stride_;
    const int64_t row_stride = rows_.dilation * stride_;
    HWY_DYNAMIC_DISPATCH(SizeColumns)
    (sums_ + start, squares_ + start, rows_.points, row_stride, slices_.filter, height_ * stride_, stride_, sizes);
    for (int64_t tile = 0; tile < columns_.tiles; ++tile) {
      const int64_t left = columns_.First(tile);
      float largest = 0;
      for (int64_t j = 0; j < columns_.points; ++j) largest = std::max(largest, sizes[left + j * columns_.dilation]);
      for (int64_t j = 0; j < columns_.outputs; ++j) needed[left + j * columns_.dilation] = least_share_ * largest;
    }
    int64_t count = 0;
    for (int64_t y = 0, kept = rows_.Kept(top); y < kept; ++y) {
      const int64_t at = start + y * row_stride;
      count += HWY_DYNAMIC_DISPATCH(FlagWindows)(
          profile_, taps_.data<int64_t>(), sums_ + at, squares_ + at, needed, columns_.output,
          unfit + (slice * rows_.output + top + y * rows_.dilation) * columns_.output);
    }
    return count;
  }

 private:
  int64_t batch_;
  WindowAxis slices_;
  TiledAxis rows_;
  TiledAxis columns_;
  const FilterProfile& profile_;
  float least_share_;
  int64_t depth_ = slices_.output + slices_.filter - 1;
  int64_t height_ = CoveredInput(rows_);
  int64_t stride_ = CoveredInput(columns_);
  Tensor planes_;
  float* sums_;
  float* squares_;
  Tensor taps_;
};

}  // namespace

Tensor PixelsUnfitForWinograd(const KernelContext& context, const WindowGeometry& geometry, WinogradTile tile,
                              const FilterProfile& profile, std::span<const Source::Part> input) {
  const Guard guard(context, geometry, tile, profile);
  ParallelFor(guard.lines() * guard.stride(), 4 + static_cast<double>(geometry.in_channels) / 4,
              [&](int64_t begin, int64_t end) {
                const ScopedFlush flush;
                guard.Measure(input, {begin, end});
              });
  Tensor flags = context.Scratch(DType::kBool, {geometry.batch * geometry.output_pixels()});
  auto* const unfit = flags.data<bool>();
  const int64_t line = RoundUp(guard.stride() + VectorWidth(), kLineFloats);
  Tensor scratch = context.Scratch(DType::kFloat32, {MaxThreads(), 2, line});
  auto* const lines = scratch.data<float>();
  std::atomic<int64_t> count = 0;
  const double cycles = static_cast<double>(flags.size()) * (2 + static_cast<double>(geometry.taps()) / 8);
  ParallelFor(guard.bands(), cycles / static_cast<double>(guard.bands()), [&](int64_t begin, int64_t end) {
    const ScopedFlush flush;
    float* const own = lines + ThreadIndex() * 2 * line;
    int64_t found = 0;
    for (int64_t band = begin; band < end; ++band) found += guard.Judge(band, own, own + line, unfit);
    if (found > 0) count += found;
  });
  Tensor pixels = context.Scratch(DType::kInt64, {count.load()});
  const bool* next = unfit;
  for (int64_t& pixel : std::span(pixels.data<int64_t>(), pixels.size())) {
    next = static_cast<const bool*>(std::memchr(next, 1, unfit + flags.size() - next));
    pixel = next++ - unfit;
  }
  return pixels;
}

}  // namespace tuned
}  // namespace tfmini
#endif
