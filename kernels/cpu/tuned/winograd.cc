#include "kernels/cpu/tuned/winograd.h"

#include "core/threads.h"
#include "kernels/cpu/tuned/flush.h"
#include "kernels/cpu/tuned/gathered_product.h"
#include "kernels/cpu/tuned/pieces.h"
#include "kernels/cpu/tuned/thread_memory.h"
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

// Tiles are numbered with the depth innermost, so that neighbours share the transforms of their input. The slices of
// the input under the tiles, the padding included, are numbered in the same way and called slots.
class Convolver {
 public:
  Convolver(const WindowGeometry& geometry, WinogradTile tile, std::span<const Source::Part> input, const float* zeros,
            const float* filter, float* output, const Finish& finish)
      : slices_(geometry.axes[0]),
        rows_(geometry.axes[1], tile.rows),
        columns_(geometry.axes[2], tile.columns),
        k_(geometry.in_channels),
        n_(geometry.out_channels),
        down_(LineKernelsFor(tile.rows, static_cast<int>(rows_.filter))),
        across_(LineKernelsFor(tile.columns, static_cast<int>(columns_.filter))),
        input_(input),
        zeros_(zeros),
        filter_(filter),
        output_(output),
        finish_(finish) {
    for (size_t i = 0; i < input.size(); ++i) Locate(input[i], 0, 0, 0, first_tile_[i]);
  }

  int64_t tiles_per_image() const { return slices_.output * rows_.tiles * columns_.tiles; }
  int64_t points() const { return rows_.points * columns_.points; }
  Span SlotsOf(Span tiles) const { return {SlotOf(tiles.begin), SlotOf(tiles.end - 1) + slices_.filter}; }
  int64_t MostSlots(int64_t tiles) const { return tiles + (CeilDiv(tiles, slices_.output) + 1) * (slices_.filter - 1); }

  void TransformInput(Span slots, PointMatrices to) const {
    const ScopedFlush flush;
    alignas(64) float half[kMaxPoints * kMaxPoints * kHalfStride];
    const float* half_starts[kMaxPoints * kMaxPoints];
    const float* edge[kMaxPoints * kMaxPoints];
    for (int64_t i = 0; i < points(); ++i) half_starts[i] = half + i * kHalfStride;
    for (int64_t slot = slots.begin; slot < slots.end; ++slot, to = to.From(0, 1)) {
      const Corner corner = CornerOf(slot, slices_.output + slices_.filter - 1);
      const int64_t z = corner.z - slices_.pad_before;
      if (z < 0 || z >= slices_.input) {
        for (int64_t point = 0; point < points(); ++point) std::fill_n(to.From(point, 0).data, k_, 0.0F);
        continue;
      }
      const int64_t slice = corner.image * slices_.input + z;
      const int64_t y = rows_.Start(corner.y);
      const int64_t x = columns_.Start(corner.x);
      const bool is_inside = IsInside(rows_, y) && IsInside(columns_, x);
      const int64_t pixel = is_inside ? (slice * rows_.input + y) * columns_.input + x : 0;
      float* target = to.data;
      for (size_t i = 0; i < input_.size(); target += input_[i++].channels) {
        if (!is_inside) Locate(input_[i], slice, y, x, edge);
        ForEachChannelRun(input_[i].channels, kernels_.lanes, [&](int64_t first, int64_t count) {
          down_.input(is_inside ? first_tile_[i] : edge, pixel * input_[i].channels + first, columns_.points, count,
                      {half, kHalfStride, columns_.points * kHalfStride});
          across_.input(half_starts, 0, rows_.points, count,
                        {target + first, columns_.points * to.point_stride, to.point_stride});
        });
      }
    }
  }

  // `from` starts with the first slot of the tiles.
  void MultiplyPoints(Span points, Span tiles, PointMatrices from, PointMatrices to) const {
    const int64_t k = slices_.filter * k_;
    const int64_t n = RoundUp(n_, kernels_.lanes);
    const auto locate = [&](int64_t first, int64_t count, int64_t /*part*/, const float** starts) {
      int64_t slot = SlotOf(tiles.begin + first) - SlotOf(tiles.begin);
      for (int64_t z = (tiles.begin + first) % slices_.output; count > 0; --count, ++slot) {
        *starts++ = from.From(points.begin, slot).data;
        if (++z < slices_.output) continue;
        z = 0;
        slot += slices_.filter - 1;
      }
    };
    const GatheredRows layout =
        from.row_stride == k_ ? GatheredRows{k} : GatheredRows{k_, slices_.filter, from.row_stride};
    MultiplySeries({points.size(), from.point_stride, to.point_stride}, tiles.size(), layout, locate,
                   {filter_ + points.begin * k * n, k, n}, to.From(points.begin, 0).data, to.row_stride);
  }

  void TransformOutput(Span tiles, PointMatrices from) const {
    const ScopedFlush flush;
    alignas(64) float half[kMaxPoints * kMaxPoints * kHalfStride];
    const int64_t row_stride = rows_.dilation * columns_.output * n_;
    const int64_t stride = columns_.dilation * n_;
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile, from = from.From(0, 1)) {
      const Corner corner = CornerOf(tile, slices_.output);
      const int64_t pixel =
          ((corner.image * slices_.output + corner.z) * rows_.output + corner.y) * columns_.output + corner.x;
      const int64_t height = rows_.Kept(corner.y);
      const int64_t width = columns_.Kept(corner.x);
      float* const to = output_ + pixel * n_;
      ForEachChannelRun(n_, kernels_.lanes, [&](int64_t first, int64_t count) {
        down_.output({from.data + first, from.point_stride, columns_.points * from.point_stride}, columns_.points,
                     count, {half, kHalfStride, columns_.points * kHalfStride});
        across_.last_output({half, columns_.points * kHalfStride, kHalfStride}, height, count,
                            {to + first, row_stride, stride}, width, finish_.From(pixel, first));
      });
      for (int64_t y = 0; y < height && !IsClampOrNone(finish_.activation); ++y) {
        kernels_.activate(to + y * row_stride, width, stride, n_, finish_.activation, finish_.alpha);
      }
    }
  }

 private:
  struct Corner {
    int64_t image;
    int64_t z;
    int64_t y;
    int64_t x;
  };

  static bool IsInside(const TiledAxis& axis, int64_t start) {
    return start >= 0 && start + (axis.points - 1) * axis.dilation < axis.input;
  }

  int64_t SlotOf(int64_t tile) const { return tile + tile / slices_.output * (slices_.filter - 1); }

  // Of a tile or a slot, of which there are `depth` in one place.
  Corner CornerOf(int64_t number, int64_t depth) const {
    const int64_t place = depth == 1 ? number : number / depth;
    const int64_t line = place / columns_.tiles;
    return {line / rows_.tiles, number - place * depth, rows_.First(line % rows_.tiles),
            columns_.First(place % columns_.tiles)};
  }

  // Points to the pixels of a tile of the input, column by column.
  void Locate(const Source::Part& part, int64_t slice, int64_t top, int64_t left, const float** starts) const {
    for (int64_t i = 0; i < rows_.points; ++i) {
      const int64_t y = top + i * rows_.dilation;
      for (int64_t j = 0; j < columns_.points; ++j) {
        const int64_t x = left + j * columns_.dilation;
        const bool is_inside = y >= 0 && y < rows_.input && x >= 0 && x < columns_.input;
        starts[j * rows_.points + i] =
            is_inside ? part.data + ((slice * rows_.input + y) * columns_.input + x) * part.channels : zeros_;
      }
    }
  }

  const TileKernels& kernels_ = Tiles();
  WindowAxis slices_;
  TiledAxis rows_;
  TiledAxis columns_;
  int64_t k_;
  int64_t n_;
  LineKernels down_;
  LineKernels across_;
  std::span<const Source::Part> input_;
  const float* first_tile_[kMostWinogradParts][kMaxPoints * kMaxPoints];  // Any tile without padding lies as this one.
  const float* zeros_;
  const float* filter_;
  float* output_;
  Finish finish_;
};

// Each thread takes blocks of tiles through all three stages, and so reads the whole filter for each block.
void ConvolveByBlocks(const KernelContext& context, const Convolver& convolver, int64_t tiles, int64_t k, int64_t n,
                      double cycles) {
  constexpr int64_t kBlockTiles = 42;
  constexpr int64_t kLeastTiles = 21;
  const int64_t points = convolver.points();
  PointMatrices factors = PointMatrices::Over(nullptr, convolver.MostSlots(kBlockTiles), k);
  PointMatrices products = PointMatrices::Over(nullptr, kBlockTiles, n);
  factors.point_stride = products.point_stride = std::max(factors.point_stride, products.point_stride);
  const ThreadScratch scratch(context, ThreadsFor(cycles), (points + 1) * factors.point_stride);
  ForEachPiece(tiles, cycles, kLeastTiles, [&](Span piece) {
    // A point's product takes the place of the point before, which is still in the cache.
    PointMatrices to = products;
    PointMatrices from = factors;
    to.data = scratch.Own();
    from.data = to.From(1, 0).data;
    const int64_t blocks = CeilDiv(piece.size(), kBlockTiles);
    for (int64_t i = 0; i < blocks; ++i) {
      const Span part = PartOf(piece.size(), i, blocks);
      const Span block{piece.begin + part.begin, piece.begin + part.end};
      convolver.TransformInput(convolver.SlotsOf(block), from);
      convolver.MultiplyPoints({0, points}, block, from, to);
      convolver.TransformOutput(block, to);
    }
  });
}

// With few tiles, the threads share out the points, so that each reads its own part of the filter once.
void ConvolveByStages(const KernelContext& context, const Convolver& convolver, int64_t tiles, int64_t k, int64_t n,
                      double cycles) {
  const int64_t points = convolver.points();
  const int64_t slots = convolver.SlotsOf({0, tiles}).end;
  PointMatrices factors = PointMatrices::Over(nullptr, slots, k);
  PointMatrices products = PointMatrices::Over(nullptr, tiles, n);
  Tensor scratch = context.Scratch(DType::kFloat32, {points, factors.point_stride + products.point_stride});
  factors.data = scratch.data<float>();
  products.data = factors.From(points, 0).data;
  ForEachPiece(slots, static_cast<double>(slots * points * k), 1,
               [&](Span piece) { convolver.TransformInput(piece, factors.From(0, piece.begin)); });
  ForEachPiece(points, cycles, 1, [&](Span piece) { convolver.MultiplyPoints(piece, {0, tiles}, factors, products); });
  ForEachPiece(tiles, static_cast<double>(tiles * points * n), 1,
               [&](Span piece) { convolver.TransformOutput(piece, products.From(0, piece.begin)); });
}

}  // namespace

void ConvolveByWinograd(const KernelContext& context, const WindowGeometry& geometry, WinogradTile tile,
                        std::span<const Source::Part> input, const PackedFloats& filter, float* output,
                        const Finish& finish) {
  constexpr int64_t kLeastTilesPerThread = 36;
  const int64_t k = geometry.in_channels;
  const int64_t n = geometry.out_channels;
  Tensor zeros = context.Scratch(DType::kFloat32, {k});
  ZeroElements(zeros);
  const Convolver convolver(geometry, tile, input, zeros.data<float>(), filter.data(), output, finish);
  const int64_t tiles = geometry.batch * convolver.tiles_per_image();
  const int64_t weights = convolver.points() * geometry.axes[0].filter * k * n;
  const double cycles = static_cast<double>(weights) * static_cast<double>(tiles) / 16;
  if (const int64_t threads = ThreadsFor(cycles); threads == 1 || tiles >= threads * kLeastTilesPerThread) {
    ConvolveByBlocks(context, convolver, tiles, k, n, cycles);
  } else {
    ConvolveByStages(context, convolver, tiles, k, n, cycles);
  }
}

}  // namespace tfmini::tuned
