// Which tile a convolution gets, and its filter in that form.
#include "core/threads.h"
#include "kernels/cpu/tuned/tiles.h"
#include "kernels/cpu/tuned/winograd.h"
#include "kernels/cpu/tuned/winograd_lines.h"
#include "kernels/cpu/tuned/winograd_points.h"

namespace tfmini::tuned {
namespace {

constexpr int64_t kLeastChannels = 16;
// A larger tile rounds worse, so it has to be this much quicker. It also takes memory, which has a price in cycles.
constexpr double kLeastGain = 1.03;
constexpr double kPriceOfAByte = 0.1;
// Below this many cycles the direct method is quick anyway.
constexpr double kLeastCycles = 50000;

// For `count` products of an [m,k] matrix with weights that come from memory, which overlaps with the arithmetic.
double ProductCycles(int64_t count, int64_t m, int64_t k, int64_t n) {
  constexpr double kBytesPerCycle = 5;
  const auto weights = static_cast<double>(count) * static_cast<double>(PackedSize(k, n));
  const double arithmetic =
      weights * static_cast<double>(std::max<int64_t>(m, 4)) / static_cast<double>(2 * VectorWidth());
  const double reading = weights * sizeof(float) / kBytesPerCycle;
  return std::max(arithmetic, reading) + std::min(arithmetic, reading) / 4 + weights * sizeof(float) * kPriceOfAByte;
}

bool Fits(const WindowAxis& axis, int points) {
  return axis.filter == 1 ? points == 1
                          : axis.filter % 2 == 1 && axis.filter < points &&
                                (points - axis.filter + 1) * (axis.dilation - 1) <= axis.output;
}

using Factors = std::array<float, size_t{kMaxPoints} * kMaxPoints>;

Factors FilterFactors(int points, int taps) {
  Factors factors = {};
  for (int i = 0; i < points * taps; ++i)
    factors[i] = static_cast<float>(FilterFactor(points, taps, i / taps, i % taps));
  return factors;
}

// Transforms a few rows of one panel at a time, so that what is written for a point is contiguous.
class FilterTransformer {
 public:
  FilterTransformer(const RawWeights& weights, WinogradTile tile, const WindowGeometry& geometry, float* to)
      : weights_(weights),
        tile_(tile),
        depth_(geometry.axes[0].filter),
        height_(static_cast<int>(geometry.axes[1].filter)),
        width_(static_cast<int>(geometry.axes[2].filter)),
        k_(geometry.in_channels),
        n_(geometry.out_channels),
        to_(to) {}

  void Run() const {
    const int64_t band = kRun / tiles_.panel_width;
    const int64_t points = int64_t{tile_.rows} * tile_.columns;
    const int64_t bands = CeilDiv(k_, band);
    ParallelFor(depth_ * bands, static_cast<double>(band * n_ * points), [&](int64_t begin, int64_t end) {
      std::vector<float> runs(points * kStride * kPanels);
      for (int64_t i = begin; i < end; ++i) {
        const int64_t row = i % bands * band;
        for (int64_t column = 0; column < n_; column += kPanels * tiles_.panel_width) {
          TransformBlock(i / bands, row, std::min(band, k_ - row), column, runs.data());
        }
      }
    });
  }

 private:
  static constexpr int64_t kRun = 4 * kMaxPanelWidth;
  static constexpr int64_t kStride = kRun + kLineFloats;
  static constexpr int64_t kPanels = 8;  // Taps lie far apart, so each is read for several panels at once.

  void TransformBlock(int64_t slice, int64_t row, int64_t rows, int64_t first, float* runs) const {
    const int64_t panel = tiles_.panel_width;
    const int64_t end = std::min(n_, first + kPanels * panel);
    const int64_t points = int64_t{tile_.rows} * tile_.columns;
    const auto runs_of = [&](int64_t column) { return runs + (column - first) / panel * points * kStride; };
    for (int64_t tap = 0; tap < int64_t{height_} * width_; ++tap) {
      for (int64_t column = first; column < end; column += panel) {
        tiles_.pack(weights_.data() + ((slice * height_ * width_ + tap) * k_ + row) * n_ + column, n_, rows,
                    std::min(panel, n_ - column), weights_.scale() != nullptr ? weights_.scale() + column : nullptr,
                    runs_of(column) + tap * kStride);
      }
    }
    const int64_t matrix = PackedSize(depth_ * k_, n_);
    alignas(64) float half[kMaxPoints * kMaxPoints * kStride];
    for (int64_t column = first; column < end; column += panel) {
      float* const own = runs_of(column);
      const int64_t padded = RoundUp(std::min(panel, n_ - column), tiles_.lanes);
      float* const target = to_ + column * depth_ * k_ + (slice * k_ + row) * padded;
      const bool is_whole = rows * padded == kRun;
      const int64_t stride = is_whole ? matrix : kStride;
      TransformFilterLines({own, kStride, width_ * kStride}, width_, kRun, down_.data(), height_, tile_.rows,
                           {half, kStride, width_ * kStride});
      TransformFilterLines({half, width_ * kStride, kStride}, tile_.rows, kRun, across_.data(), width_, tile_.columns,
                           {is_whole ? target : own, tile_.columns * stride, stride});
      for (int64_t point = 0; !is_whole && point < points; ++point) {
        std::copy_n(own + point * kStride, rows * padded, target + point * matrix);
      }
    }
  }

  const TileKernels& tiles_ = Tiles();
  const RawWeights& weights_;
  WinogradTile tile_;
  int64_t depth_;
  int height_;
  int width_;
  int64_t k_;
  int64_t n_;
  float* to_;
  Factors down_ = FilterFactors(tile_.rows, height_);
  Factors across_ = FilterFactors(tile_.columns, width_);
};

}  // namespace

std::optional<WinogradTile> ChooseWinogradTile(const WindowGeometry& geometry) {
  const WindowAxis& rows = geometry.axes[1];
  const WindowAxis& columns = geometry.axes[2];
  const int64_t k = geometry.in_channels;
  const int64_t n = geometry.out_channels;
  const WindowAxis& slices = geometry.axes[0];
  const auto is_strided = [](const WindowAxis& axis) { return axis.stride != 1; };
  if (std::ranges::any_of(geometry.axes, is_strided) || slices.dilation != 1 || geometry.groups != 1 ||
      std::min(k, n) < kLeastChannels)
    return {};
  double least = ProductCycles(geometry.taps(), geometry.batch * geometry.output_pixels(), k, n);
  if (least < kLeastCycles) return {};
  // For one channel of one point, on the way in or out. Part of it is moving the data, which wider vectors do not help.
  const double transform_cycles = 0.3 + 3.0 / static_cast<double>(VectorWidth());
  std::optional<WinogradTile> best;
  constexpr WinogradTile kBySize[] = {{1, 4}, {4, 1}, {1, 6}, {6, 1}, {1, 8}, {8, 1}, {4, 4}, {4, 6},
                                      {6, 4}, {4, 8}, {8, 4}, {6, 6}, {6, 8}, {8, 6}, {8, 8}};
  for (const WinogradTile tile : kBySize) {
    if (!Fits(rows, tile.rows) || !Fits(columns, tile.columns)) continue;
    const int64_t points = int64_t{tile.rows} * tile.columns;
    const int64_t count =
        geometry.batch * slices.output * TiledAxis(rows, tile.rows).tiles * TiledAxis(columns, tile.columns).tiles;
    const double cycles = ProductCycles(points, count, slices.filter * k, n) +
                          transform_cycles * static_cast<double>(points * (k + n)) * static_cast<double>(count);
    if (cycles * kLeastGain >= least) continue;
    least = cycles;
    best = tile;
  }
  return best;
}

std::shared_ptr<const PackedFloats> WinogradFilter(const RawWeights& weights, WinogradTile tile,
                                                   const WindowGeometry& geometry) {
  constexpr int64_t kPixelsThatHideReading = 400;
  const int64_t count = CheckedMul(int64_t{tile.rows} * tile.columns,
                                   PackedSize(geometry.axes[0].filter * geometry.in_channels, geometry.out_channels));
  return weights.Packed(
      fmt::format("Winograd {}x{} of {} slices", tile.rows, tile.columns, geometry.axes[0].filter), count,
      [&](float* to) { FilterTransformer(weights, tile, geometry, to).Run(); },
      geometry.batch * geometry.output_pixels() >= kPixelsThatHideReading ? Pages::kSmall : Pages::kHuge);
}

}  // namespace tfmini::tuned
