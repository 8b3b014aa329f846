#include "kernels/cpu/tuned/winograd_guard.h"

#include <atomic>
#include <cmath>
#include <limits>

#include "core/threads.h"
#include "kernels/cpu/tuned/flush.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/tuned/winograd_guard.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/math/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {

using tuned::FilterProfile;
using tuned::kWeightLevels;

// For each pixel, the sum of |x| times the channels' means, and the sum of the squares of x times their peaks. The
// second is never too small: it is infinite in place of a NaN, and makes up for what underflows.
void MeasurePixels(const FilterProfile& profile, const float* x, int64_t channels, int64_t count, float* sums,
                   float* squares) {
  const float* const means = profile.channel_means.data();
  const float* const peaks = profile.channel_peaks.data();
  const float underflow = static_cast<float>(channels) * std::numeric_limits<float>::min();
  for (int64_t pixel = 0; pixel < count; ++pixel, x += channels) {
    Floats sum = Splat(0);
    Floats square = Splat(0);
    const auto add = [&](Floats values, int64_t c) HWY_ATTR {
      const Floats peak = hn::Mul(values, LoadAll(peaks + c));
      sum = hn::MulAdd(hn::Abs(values), LoadAll(means + c), sum);
      square = hn::MulAdd(peak, peak, square);
    };
    int64_t c = 0;
    for (; c + kMaxLanes <= channels; c += kMaxLanes) add(LoadAll(x + c), c);
    if (c < channels) add(LoadFirst(x + c, channels - c), c);
    sums[pixel] = hn::GetLane(hn::SumOfLanes(kFloats, sum));
    const float total = hn::GetLane(hn::SumOfLanes(kFloats, square));
    squares[pixel] = total < kInfinity ? total + (sums[pixel] > 0 ? underflow : 0) : kInfinity;
  }
}

// A lower bound on the sum of |x w| in each of `count` consecutive windows, whose rows lie `stride` apart and have
// `columns` taps. It reads less than a vector past the last window.
void BoundWindows(const FilterProfile& profile, int64_t columns, int64_t stride, const float* sums,
                  const float* squares, int64_t count, float* bounds) {
  for (int64_t first = 0; first < count; first += kMaxLanes) {
    Floats sum = Splat(0);
    Floats square = Splat(0);
    for (int64_t tap = 0, row = first; tap < std::ssize(profile.tap_means); row += stride) {
      for (int64_t at = row; at < row + columns; ++at, ++tap) {
        sum = hn::MulAdd(LoadAll(sums + at), Splat(profile.tap_means[tap]), sum);
        square = hn::Add(square, LoadAll(squares + at));
      }
    }
    const Floats norm = hn::Sqrt(square);
    Floats bound = Splat(0);
    for (size_t level = 0; level < kWeightLevels.size(); ++level) {
      const Floats at_level = hn::Mul(sum, Splat(kWeightLevels[level]));
      bound = hn::Max(bound, hn::NegMulAdd(norm, Splat(profile.shortfalls[level]), at_level));
    }
    bound = hn::IfThenElseZero(hn::Lt(norm, Splat(kInfinity)), bound);
    first + kMaxLanes <= count ? StoreAll(bound, bounds + first) : StoreFirst(bound, bounds + first, count - first);
  }
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(MeasurePixels);
HWY_EXPORT(BoundWindows);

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

// Keeps its figures in planes that are laid out like the input with its padding, widened to whole tiles.
class Guard {
 public:
  Guard(const KernelContext& context, const WindowGeometry& geometry, WinogradTile tile, const FilterProfile& profile)
      : rows_(geometry.axes[1]),
        columns_(geometry.axes[2]),
        k_(geometry.in_channels),
        tile_(tile),
        profile_(profile),
        height_(tile.rows - rows_.filter + 1),
        width_(tile.columns - columns_.filter + 1),
        plane_rows_(RoundUp(rows_.output, height_) + rows_.filter - 1),
        stride_(RoundUp(columns_.output, width_) + columns_.filter - 1),
        planes_(context.Scratch(DType::kFloat32,
                                {3, geometry.batch * plane_rows_ * stride_ + columns_.filter + VectorWidth()})),
        sums_(planes_.data<float>()),
        squares_(sums_ + planes_.dim(1)),
        bounds_(squares_ + planes_.dim(1)) {
    std::fill(sums_, bounds_, 0.0F);
  }

  int64_t bands_per_image() const { return CeilDiv(rows_.output, height_); }

  // Takes pixels of the input, numbered through the batch.
  void Measure(const float* input, int64_t begin, int64_t end) const {
    for (int64_t count = 0; begin < end; begin += count) {
      const int64_t line = begin / columns_.input;
      const int64_t x = begin % columns_.input;
      const int64_t at = LineStart(line / rows_.input, line % rows_.input + rows_.pad_before) + columns_.pad_before + x;
      count = std::min(end - begin, columns_.input - x);
      HWY_DYNAMIC_DISPATCH(MeasurePixels)(profile_, input + begin * k_, k_, count, sums_ + at, squares_ + at);
    }
  }

  // Writes a flag for each output in one row of tiles, and returns how many it has set.
  int64_t Judge(int64_t band, bool* unfit) const {
    const int64_t image = band / bands_per_image();
    const int64_t top = band % bands_per_image() * height_;
    const int64_t height = std::min(height_, rows_.output - top);
    const int64_t start = LineStart(image, top);
    HWY_DYNAMIC_DISPATCH(BoundWindows)
    (profile_, columns_.filter, stride_, sums_ + start, squares_ + start, height * stride_, bounds_ + start);
    unfit += (image * rows_.output + top) * columns_.output;
    int64_t count = 0;
    for (int64_t left = 0; left < columns_.output; left += width_) {
      const float needed = least_share_ * SizeOfTile(start + left);
      const int64_t right = std::min(left + width_, columns_.output);
      for (int64_t y = 0; y < height; ++y) {
        const float* const bounds = bounds_ + start + y * stride_;
        bool* const flags = unfit + y * columns_.output;
        for (int64_t x = left; x < right; ++x) {
          flags[x] = bounds[x] < needed;
          count += flags[x] ? 1 : 0;
        }
      }
    }
    return count;
  }

 private:
  int64_t LineStart(int64_t image, int64_t y) const { return (image * plane_rows_ + y) * stride_; }

  // Terms of mixed signs add up to about their norm, and terms of one sign to their sum.
  float SizeOfTile(int64_t corner) const {
    return std::max(std::sqrt(LargestInTile(squares_ + corner)), 2.5F * LargestInTile(sums_ + corner));
  }

  float LargestInTile(const float* corner) const {
    float largest = 0;
    for (int y = 0; y < tile_.rows; ++y, corner += stride_) {
      float in_row = corner[0];
      for (int x = 1; x < tile_.columns; ++x) in_row = std::max(in_row, corner[x]);
      largest = std::max(largest, in_row);
    }
    return largest;
  }

  WindowAxis rows_;
  WindowAxis columns_;
  int64_t k_;
  WinogradTile tile_;
  const FilterProfile& profile_;
  float least_share_ = ErrorOfTile(tile_, k_) / kAllowedError;
  int64_t height_;  // Of a tile of the output.
  int64_t width_;
  int64_t plane_rows_;
  int64_t stride_;
  Tensor planes_;
  float* sums_;
  float* squares_;
  float* bounds_;  // Each at its window's first pixel.
};

}  // namespace

Tensor PixelsUnfitForWinograd(const KernelContext& context, const WindowGeometry& geometry, WinogradTile tile,
                              const FilterProfile& profile, const float* input) {
  const Guard guard(context, geometry, tile, profile);
  ParallelFor(geometry.batch * geometry.input_pixels(), 8 + static_cast<double>(geometry.in_channels) / 8,
              [&](int64_t begin, int64_t end) {
                const ScopedFlush flush;
                guard.Measure(input, begin, end);
              });

  Tensor flags = context.Scratch(DType::kBool, {geometry.batch * geometry.output_pixels()});
  auto* const unfit = flags.data<bool>();
  std::atomic<int64_t> count = 0;
  const int64_t bands = geometry.batch * guard.bands_per_image();
  ParallelFor(bands, 6 * static_cast<double>(flags.size()) / static_cast<double>(bands),
              [&](int64_t begin, int64_t end) {
                const ScopedFlush flush;
                int64_t found = 0;
                for (int64_t band = begin; band < end; ++band) found += guard.Judge(band, unfit);
                count += found;
              });

  Tensor pixels = context.Scratch(DType::kInt64, {count.load()});
  auto* const list = pixels.data<int64_t>();
  for (int64_t pixel = 0, listed = 0, all = count; listed < all; ++pixel) {
    if (unfit[pixel]) list[listed++] = pixel;
  }
  return pixels;
}

}  // namespace tuned
}  // namespace tfmini
#endif
