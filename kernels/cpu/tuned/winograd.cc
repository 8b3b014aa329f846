#include "kernels/cpu/tuned/winograd.h"

#include "core/threads.h"
#include "kernels/cpu/tuned/flush.h"
#include "kernels/cpu/tuned/pieces.h"
#include "kernels/cpu/tuned/tiles.h"
#include "kernels/cpu/tuned/winograd_lines.h"
#include "kernels/cpu/tuned/winograd_points.h"

namespace tfmini::tuned {
namespace {

// A tile is transformed this many channels at a time, so that it stays in the first-level cache between the two axes.
constexpr int64_t kChannelRun = 64;
constexpr int64_t kHalfStride = kChannelRun + 16;

// One [tiles, channels] matrix for each point.
struct PointMatrices {
  // Power-of-two strides would put a tile's points into one set of the cache.
  static PointMatrices Over(float* data, int64_t tiles, int64_t channels) {
    const int64_t row_stride = RoundUp(channels, kLineFloats);
    return {data, row_stride, (tiles * row_stride / kLineFloats | 1) * kLineFloats};
  }
  PointMatrices From(int64_t point, int64_t tile) const {
    return {data + point * point_stride + tile * row_stride, row_stride, point_stride};
  }

  float* data;
  int64_t row_stride;
  int64_t point_stride;
};

template <class Body>
void ForEachChannelRun(int64_t channels, int64_t lanes, Body body) {
  for (int64_t next = 0; next < channels; next += kChannelRun) {
    const int64_t first = std::min(next, channels - lanes);
    body(first, std::min(kChannelRun, channels - first));
  }
}

class Convolver {
 public:
  Convolver(const WindowGeometry& geometry, WinogradTile tile, const float* input, const float* zeros,
            const float* filter, float* output, const Finish& finish)
      : rows_(geometry.axes[1]),
        columns_(geometry.axes[2]),
        k_(geometry.in_channels),
        n_(geometry.out_channels),
        tile_(tile),
        height_(tile.rows - rows_.filter + 1),
        width_(tile.columns - columns_.filter + 1),
        tiles_down_(CeilDiv(rows_.output, height_)),
        tiles_across_(CeilDiv(columns_.output, width_)),
        down_(LineKernelsFor(tile.rows, static_cast<int>(rows_.filter))),
        across_(LineKernelsFor(tile.columns, static_cast<int>(columns_.filter))),
        input_(input),
        zeros_(zeros),
        filter_(filter),
        output_(output),
        finish_(finish) {}

  int64_t tiles_per_image() const { return tiles_down_ * tiles_across_; }
  int64_t points() const { return int64_t{tile_.rows} * tile_.columns; }

  void TransformInput(Span tiles, PointMatrices to) const {
    const ScopedFlush flush;
    alignas(64) float half[kMaxPoints * kMaxPoints * kHalfStride];
    const float* half_starts[kMaxPoints * kMaxPoints];
    const float* starts[kMaxPoints * kMaxPoints];
    for (int64_t i = 0; i < points(); ++i) half_starts[i] = half + i * kHalfStride;
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile, to = to.From(0, 1)) {
      const Corner corner = CornerOf(tile);
      for (int64_t i = 0; i < tile_.rows; ++i) {
        const int64_t y = rows_.Start(corner.y) + i;
        for (int64_t j = 0; j < tile_.columns; ++j) {
          const int64_t x = columns_.Start(corner.x) + j;
          const bool is_inside = y >= 0 && y < rows_.input && x >= 0 && x < columns_.input;
          starts[j * tile_.rows + i] =
              is_inside ? input_ + ((corner.image * rows_.input + y) * columns_.input + x) * k_ : zeros_;
        }
      }
      ForEachChannelRun(k_, kernels_.lanes, [&](int64_t first, int64_t count) {
        down_.input(starts, first, tile_.columns, count, {half, kHalfStride, tile_.columns * kHalfStride});
        across_.input(half_starts, 0, tile_.rows, count,
                      {to.data + first, tile_.columns * to.point_stride, to.point_stride});
      });
    }
  }

  void MultiplyPoints(Span points, int64_t tiles, PointMatrices from, PointMatrices to) const {
    const int64_t n = RoundUp(n_, kernels_.lanes);
    for (int64_t point = points.begin; point < points.end; ++point) {
      Multiply(tiles, from.From(point, 0).data, from.row_stride, {filter_ + point * k_ * n, k_, n},
               to.From(point, 0).data, to.row_stride);
    }
  }

  void TransformOutput(Span tiles, PointMatrices from) const {
    const ScopedFlush flush;
    alignas(64) float half[kMaxPoints * kMaxPoints * kHalfStride];
    const int64_t row_stride = columns_.output * n_;
    const bool is_clamp = IsClampOrNone(finish_.activation);
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile, from = from.From(0, 1)) {
      const Corner corner = CornerOf(tile);
      const int64_t pixel = (corner.image * rows_.output + corner.y) * columns_.output + corner.x;
      const int64_t height = std::min(height_, rows_.output - corner.y);
      const int64_t width = std::min(width_, columns_.output - corner.x);
      float* const to = output_ + pixel * n_;
      ForEachChannelRun(n_, kernels_.lanes, [&](int64_t first, int64_t count) {
        down_.output({from.data + first, from.point_stride, tile_.columns * from.point_stride}, tile_.columns, count,
                     {half, kHalfStride, tile_.columns * kHalfStride});
        across_.last_output({half, tile_.columns * kHalfStride, kHalfStride}, height, count,
                            {to + first, row_stride, n_}, width, finish_.From(pixel, first));
      });
      if (!is_clamp) kernels_.activate(to, height, row_stride, width * n_, finish_.activation, finish_.alpha);
    }
  }

 private:
  struct Corner {
    int64_t image;
    int64_t y;
    int64_t x;
  };
  Corner CornerOf(int64_t tile) const {
    const int64_t line = tile / tiles_across_;
    return {line / tiles_down_, line % tiles_down_ * height_, tile % tiles_across_ * width_};
  }

  const TileKernels& kernels_ = Tiles();
  WindowAxis rows_;
  WindowAxis columns_;
  int64_t k_;
  int64_t n_;
  WinogradTile tile_;
  int64_t height_;  // Of a tile of the output.
  int64_t width_;
  int64_t tiles_down_;
  int64_t tiles_across_;
  LineKernels down_;
  LineKernels across_;
  const float* input_;
  const float* zeros_;
  const float* filter_;
  float* output_;
  Finish finish_;
};

// Each thread takes blocks of tiles through all three stages, and so reads the whole filter for each block.
void ConvolveByBlocks(const KernelContext& context, const Convolver& convolver, int64_t tiles, int64_t channels,
                      double cycles) {
  constexpr int64_t kBlockTiles = 42;
  constexpr int64_t kLeastTiles = 21;
  const int64_t points = convolver.points();
  const int64_t size = PointMatrices::Over(nullptr, kBlockTiles, channels).point_stride * (points + 1);
  Tensor scratch = context.Scratch(DType::kFloat32, {ThreadsFor(cycles), size});
  auto* const memory = scratch.data<float>();
  ForEachPiece(tiles, cycles, kLeastTiles, [&](Span piece) {
    // A point's product takes the place of the point before, which is still in the cache.
    const PointMatrices products = PointMatrices::Over(memory + ThreadIndex() * size, kBlockTiles, channels);
    const PointMatrices factors = products.From(1, 0);
    const int64_t blocks = CeilDiv(piece.size(), kBlockTiles);
    for (int64_t i = 0; i < blocks; ++i) {
      const Span part = PartOf(piece.size(), i, blocks);
      const Span block{piece.begin + part.begin, piece.begin + part.end};
      convolver.TransformInput(block, factors);
      convolver.MultiplyPoints({0, points}, block.size(), factors, products);
      convolver.TransformOutput(block, products);
    }
  });
}

// With few tiles, the threads share out the points, so that each reads its own part of the filter once.
void ConvolveByStages(const KernelContext& context, const Convolver& convolver, int64_t tiles, int64_t k, int64_t n,
                      double cycles) {
  const int64_t points = convolver.points();
  PointMatrices factors = PointMatrices::Over(nullptr, tiles, k);
  PointMatrices products = PointMatrices::Over(nullptr, tiles, n);
  Tensor scratch = context.Scratch(DType::kFloat32, {points, factors.point_stride + products.point_stride});
  factors.data = scratch.data<float>();
  products.data = factors.From(points, 0).data;
  ForEachPiece(tiles, static_cast<double>(tiles * points * k), 1,
               [&](Span piece) { convolver.TransformInput(piece, factors.From(0, piece.begin)); });
  ForEachPiece(points, cycles, 1, [&](Span piece) { convolver.MultiplyPoints(piece, tiles, factors, products); });
  ForEachPiece(tiles, static_cast<double>(tiles * points * n), 1,
               [&](Span piece) { convolver.TransformOutput(piece, products.From(0, piece.begin)); });
}

}  // namespace

void ConvolveByWinograd(const KernelContext& context, const WindowGeometry& geometry, WinogradTile tile,
                        const float* input, const PackedFloats& filter, float* output, const Finish& finish) {
  constexpr int64_t kLeastTilesPerThread = 36;
  const int64_t k = geometry.in_channels;
  const int64_t n = geometry.out_channels;
  Tensor zeros = context.Scratch(DType::kFloat32, {k});
  ZeroElements(zeros);
  const Convolver convolver(geometry, tile, input, zeros.data<float>(), filter.data(), output, finish);
  const int64_t tiles = geometry.batch * convolver.tiles_per_image();
  const double cycles = static_cast<double>(convolver.points() * k * n) * static_cast<double>(tiles) / 16;
  if (const int64_t threads = ThreadsFor(cycles); threads == 1 || tiles >= threads * kLeastTilesPerThread) {
    ConvolveByBlocks(context, convolver, tiles, std::max(k, n), cycles);
  } else {
    ConvolveByStages(context, convolver, tiles, k, n, cycles);
  }
}

}  // namespace tfmini::tuned
