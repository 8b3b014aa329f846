// Which tile a convolution gets, and its filter in that form.
#include "core/threads.h"
#include "kernels/cpu/tuned/knob.h"
#include "kernels/cpu/tuned/tiles.h"
#include "kernels/cpu/tuned/winograd.h"
#include "kernels/cpu/tuned/winograd_lines.h"
#include "kernels/cpu/tuned/winograd_points.h"

namespace tfmini::tuned {
namespace {

constexpr int64_t kLeastChannels = 16;
// A larger tile takes more memory and rounds worse, so it has to be this much quicker.
const double kLeastGain = Knob("LG", 110) / 100.0;
// Below this many cycles the direct method is quick anyway, and exact where the values are small integers.
constexpr double kLeastCycles = 50000;

// For `count` products of an [m,k] matrix with weights that come from memory, which overlaps with the arithmetic.
double ProductCycles(int64_t count, int64_t m, int64_t k, int64_t n) {
  static const double kBytesPerCycle = Knob("BW", 35) / 10.0;
  const auto weights = static_cast<double>(count) * static_cast<double>(PackedSize(k, n));
  const double arithmetic =
      weights * static_cast<double>(std::max<int64_t>(m, 4)) / static_cast<double>(2 * VectorWidth());
  const double reading = weights * sizeof(float) / kBytesPerCycle;
  return std::max(arithmetic, reading) + std::min(arithmetic, reading) / 4;
}

bool Fits(const WindowAxis& axis, int points) {
  return axis.filter == 1 ? points == 1 : axis.filter % 2 == 1 && axis.filter < points;
}

std::array<float, kMaxPoints * kMaxPoints> FilterFactors(int points, int taps) {
  std::array<float, kMaxPoints* kMaxPoints> factors = {};
  for (int i = 0; i < points * taps; ++i)
    factors[i] = static_cast<float>(FilterFactor(points, taps, i / taps, i % taps));
  return factors;
}

void TransformFilter(const RawWeights& weights, WinogradTile tile, float* to) {
  // A few rows of one panel at a time, so that what is written for a point is contiguous.
  constexpr int64_t kRun = 2 * kMaxPanelWidth;
  constexpr int64_t kStride = kRun + 16;
  const TileKernels& tiles = Tiles();
  const auto height = static_cast<int>(weights.shape()[0]);
  const auto width = static_cast<int>(weights.shape()[1]);
  const int64_t k = weights.shape()[2];
  const int64_t n = weights.shape()[3];
  const auto down = FilterFactors(tile.rows, height);
  const auto across = FilterFactors(tile.columns, width);
  const int64_t points = int64_t{tile.rows} * tile.columns;
  const int64_t matrix = PackedSize(k, n);
  const int64_t band = kRun / tiles.panel_width;
  const auto* bytes = reinterpret_cast<const char*>(weights.data());
  ParallelFor(CeilDiv(k, band), static_cast<double>(band * n * points), [&](int64_t begin, int64_t end) {
    alignas(64) float taps[kMaxPoints * kMaxPoints * kStride] = {};
    alignas(64) float half[kMaxPoints * kMaxPoints * kStride];
    for (int64_t row = begin * band; row < end * band; row += band) {
      const int64_t rows = std::min(band, k - row);
      for (int64_t column = 0; column < n; column += tiles.panel_width) {
        const int64_t columns = std::min(tiles.panel_width, n - column);
        const int64_t padded = RoundUp(columns, tiles.lanes);
        const float* scale = weights.scale() != nullptr ? weights.scale() + column : nullptr;
        for (int64_t tap = 0; tap < int64_t{height} * width; ++tap) {
          tiles.pack(bytes + ((tap * k + row) * n + column) * sizeof(float), n, rows, columns, scale,
                     taps + tap * kStride);
        }
        TransformFilterLines({taps, kStride, width * kStride}, width, kRun, down.data(), height, tile.rows,
                             {half, kStride, width * kStride});
        float* const target = to + column * k + row * padded;
        const bool is_whole = rows * padded == kRun;
        const int64_t stride = is_whole ? matrix : kStride;
        TransformFilterLines({half, width * kStride, kStride}, tile.rows, kRun, across.data(), width, tile.columns,
                             {is_whole ? target : taps, tile.columns * stride, stride});
        for (int64_t point = 0; !is_whole && point < points; ++point) {
          std::copy_n(taps + point * kStride, rows * padded, target + point * matrix);
        }
      }
    }
  });
}

}  // namespace

std::optional<WinogradTile> ChooseWinogradTile(const WindowGeometry& geometry) {
  const WindowAxis& rows = geometry.axes[1];
  const WindowAxis& columns = geometry.axes[2];
  const int64_t k = geometry.in_channels;
  const int64_t n = geometry.out_channels;
  const auto is_dense = [](const WindowAxis& axis) { return axis.stride == 1 && axis.dilation == 1; };
  if (!is_dense(rows) || !is_dense(columns) || geometry.groups != 1 || std::min(k, n) < kLeastChannels) return {};
  double least = ProductCycles(geometry.taps(), geometry.batch * geometry.output_pixels(), k, n);
  if (least < kLeastCycles) return {};
  // For one channel of one point, on the way in or out. Part of it is moving the data, which wider vectors do not help.
  const double transform_cycles = Knob("TC", 30) / 100.0 + 3.0 / static_cast<double>(VectorWidth());
  std::optional<WinogradTile> best;
  constexpr WinogradTile kBySize[] = {{1, 4}, {4, 1}, {1, 6}, {6, 1}, {1, 8}, {8, 1}, {4, 4}, {4, 6},
                                      {6, 4}, {4, 8}, {8, 4}, {6, 6}, {6, 8}, {8, 6}, {8, 8}};
  for (const WinogradTile tile : kBySize) {
    if (!Fits(rows, tile.rows) || !Fits(columns, tile.columns)) continue;
    const int64_t points = int64_t{tile.rows} * tile.columns;
    const int64_t count = geometry.batch * CeilDiv(rows.output, tile.rows - rows.filter + 1) *
                          CeilDiv(columns.output, tile.columns - columns.filter + 1);
    const double cycles = ProductCycles(points, count, k, n) +
                          transform_cycles * static_cast<double>(points * (k + n)) * static_cast<double>(count);
    if (cycles * kLeastGain >= least) continue;
    least = cycles;
    best = tile;
  }
  return best;
}

std::shared_ptr<const PackedFloats> WinogradFilter(const RawWeights& weights, WinogradTile tile) {
  const int64_t count =
      CheckedMul(int64_t{tile.rows} * tile.columns, PackedSize(weights.shape()[2], weights.shape()[3]));
  return weights.Packed(fmt::format("Winograd {}x{}", tile.rows, tile.columns), count,
                        [&](float* to) { TransformFilter(weights, tile, to); });
}

}  // namespace tfmini::tuned
