#include "kernels/cpu/tuned/product_blocks.h"

#include <algorithm>

#include "core/shapes.h"
#include "core/work.h"
#include "kernels/cpu/tuned/bfloat16.h"
#include "kernels/cpu/tuned/flush.h"
#include "kernels/cpu/tuned/thread_memory.h"
#include "kernels/cpu/tuned/tiles.h"

namespace tfmini::tuned {
namespace {

// A piece of a panel stays in the first-level cache while a block of a passes it, and the block stays in the second
// while every panel passes.
constexpr int64_t kPieceFloats = 8 << 10;
constexpr int64_t kBlockFloats = 64 << 10;
constexpr int64_t kBlockRows = 224;
constexpr int64_t kLineBytes = 64;

// The size of equal parts, of at most `most`, that are multiples of `unit`.
int64_t EvenPart(int64_t size, int64_t most, int64_t unit) {
  if (size <= most) return size;
  return RoundUp(CeilDiv(size, CeilDiv(size, most / unit * unit)), unit);
}

// For columns that end inside a vector: the task runs on a copy.
void MultiplyRagged(const TileKernels& tiles, const PanelTask& whole, int64_t width) {
  constexpr int64_t kRows = 48;
  const int64_t padded = RoundUp(width, tiles.lanes);
  float bias[kMaxPanelWidth] = {};
  float sums[kRows * kMaxPanelWidth];
  PanelTask task = whole;
  if (whole.bias != nullptr) std::copy_n(whole.bias, width, bias);
  task.bias = bias;
  task.c = sums;
  task.addend = whole.addend != nullptr ? sums : nullptr;
  task.c_stride = task.addend_stride = padded;
  const int64_t part = EvenPart(whole.rows, kRows, tiles.tile_rows);
  for (int64_t first = 0; first < whole.rows; first += part) {
    task.rows = std::min(part, whole.rows - first);
    if (whole.row_starts != nullptr) {
      task.row_starts = whole.row_starts + first;
    } else {
      task.a = whole.a + first * whole.a_stride;
    }
    if (whole.addend != nullptr) {
      tiles.pack(whole.addend + first * whole.addend_stride, whole.addend_stride, task.rows, width, nullptr, sums);
    }
    tiles.multiply(task, padded / tiles.lanes);
    tiles.unpack(sums, task.rows, width, whole.c + first * whole.c_stride, whole.c_stride);
  }
}

// Runs the rows and the piece of a that `task` names against every panel. The piece starts at row `from` of b's words.
void MultiplyPiece(const TileKernels& tiles, const Product& product, int64_t row, int64_t from, bool is_last,
                   PanelTask& task) {
  const PackedMatrix& b = product.b;
  const int64_t depth = task.segments * task.depth;
  const int64_t top = b.top + from;
  task.activation = is_last ? product.finish.activation : Activation::kNone;
  for (int64_t column = 0; column < b.n; column += tiles.panel_width) {
    const int64_t width = std::min(tiles.panel_width, b.n - column);
    const bool is_full = width == tiles.panel_width;
    const Finish finish = product.finish.From(row, column);
    task.b = b.data + column * b.height + top * (is_full ? width : RoundUp(width, tiles.lanes));
    task.c = product.c + row * product.c_stride + column;
    task.bias = is_last ? finish.bias : nullptr;
    task.addend = from == 0 ? finish.addend : task.c;
    task.addend_stride = from == 0 ? finish.addend_stride : task.c_stride;
    const int64_t next = column + width < b.n ? (column + width) * b.height + top * width
                         : is_last            ? b.n * b.height
                                              : (top + depth) * tiles.panel_width;
    task.upcoming = reinterpret_cast<uintptr_t>(b.data) + next * sizeof(float);
    if (is_full || width == tiles.lanes) {
      tiles.multiply(task, is_full ? kPanelVectors : 1);
    } else {
      MultiplyRagged(tiles, task, width);
    }
  }
}

void SetRows(const TileKernels& tiles, int64_t rows, PanelTask& task) {
  task.rows = rows;
  // Spread over the tiles, where there are enough of them to fetch a whole piece.
  const auto all_at_once = static_cast<uint32_t>(4 * sizeof(float) * tiles.lanes * tiles.tile_rows);
  task.upcoming_step = rows <= 2 * tiles.tile_rows
                           ? kLineBytes
                           : std::min<uint32_t>(kLineBytes, all_at_once / static_cast<uint32_t>(rows) + 1);
}

// The left factor is read where it lies.
void MultiplyInPlace(Product product, Span all, const ProductSeries& series) {
  const TileKernels& tiles = Tiles();
  const GatheredRows& a = product.layout;
  const int64_t m = all.size();
  // A few rows of any length fit the cache, and then b is best read in order.
  const int64_t most_depth =
      m <= tiles.tile_rows ? std::max<int64_t>(product.b.k, 1) : kPieceFloats / tiles.panel_width;
  const int64_t depth = EvenPart(a.depth, most_depth, kLineFloats);
  const int64_t segments = a.segments == 1 ? 1 : EvenPart(a.segments, std::max<int64_t>(most_depth / depth, 1), 1);
  int64_t rows = m;
  if (m > tiles.tile_rows) {
    const int64_t fitting = RoundUp(kBlockFloats / std::max<int64_t>(segments * depth, 1), tiles.tile_rows);
    rows = EvenPart(m, std::min(kBlockRows, fitting), tiles.tile_rows);
  }
  const float* starts[kBlockRows];
  PanelTask task{.a_stride = product.a_stride,
                 .row_starts = product.locate != nullptr ? starts : nullptr,
                 .segment_stride = a.segment_stride,
                 .c_stride = product.c_stride,
                 .alpha = product.finish.alpha};
  const float* const first_b = product.b.data;
  float* const first_c = product.c;
  const int64_t b_step = series.count > 1 ? PackedSize(product.b.k, product.b.n) : 0;
  for (int64_t row = all.begin; row < all.end; row += rows) {
    SetRows(tiles, std::min(rows, all.end - row), task);
    task.a = product.a + row * product.a_stride;
    for (int64_t i = 0; i < series.count; ++i) {
      product.b.data = first_b + i * b_step;
      product.c = first_c + i * series.c_step;
      int64_t from = 0;
      for (int64_t part = 0; part < a.parts; ++part) {
        if (product.locate != nullptr && (i == 0 || a.parts > 1)) (*product.locate)(row, task.rows, part, starts);
        for (int64_t segment = 0; segment < a.segments; segment += segments) {
          task.segments = std::min(segments, a.segments - segment);
          int64_t at = 0;
          do {
            task.offset = i * series.a_step + segment * a.segment_stride + at;
            task.depth = std::min(depth, a.depth - at);
            const int64_t next = from + task.segments * task.depth;
            CheckStop();
            MultiplyPiece(tiles, product, row, from, next == product.b.k, task);
            from = next;
          } while ((at += depth) < a.depth);
        }
      }
    }
  }
}

constexpr int64_t kMostStagedDepth = 512;
constexpr int64_t kMostStagedStride = kMostStagedDepth + 2 * kLineFloats;

static_assert((kBlockRows + BFloat16Kernels::kTileRows) * kMostStagedStride <= kStagingFloats);

// Rounds a block of the left factor to bfloat16.
void StageRounded(const BFloat16Kernels& kernels, const Product& product, Span rows, Span columns, float* to,
                  int64_t stride) {
  const float* starts[kBlockRows];
  const auto target = [&](int64_t row, int64_t column) {
    return reinterpret_cast<uint16_t*>(to + (row - rows.begin) * stride) + column - columns.begin;
  };
  if (product.make != nullptr) {
    constexpr int64_t kRows = 8;
    alignas(64) float made[kRows * 2 * kMostStagedDepth];
    const int64_t made_stride = RoundUp(columns.size(), kLineFloats);
    for (int64_t i = 0; i < kRows; ++i) starts[i] = made + i * made_stride;
    for (int64_t row = rows.begin; row < rows.end; row += kRows) {
      const Span some{row, std::min(row + kRows, rows.end)};
      (*product.make)(some, columns, made, made_stride);
      kernels.round(starts, some.size(), 0, columns.size(), target(row, columns.begin), 2 * stride);
    }
    return;
  }
  const GatheredRows& a = product.layout;
  for (int64_t i = 0; product.locate == nullptr && i < rows.size(); ++i) {
    starts[i] = product.a + (rows.begin + i) * product.a_stride;
  }
  // Each run overwrites the zeros that the one before has left, but the last may be too short to reach the end.
  const int64_t last_line = (columns.size() - 1) / (2 * kLineFloats) * kLineFloats;
  for (int64_t i = 0; a.depth % (2 * kLineFloats) != 0 && a.depth < product.b.k && i < rows.size(); ++i) {
    std::fill_n(to + i * stride + last_line, kLineFloats, 0.0F);
  }
  for (int64_t column = columns.begin, located = -1; column < columns.end;) {
    const int64_t run = column / a.depth;
    const int64_t count = std::min((run + 1) * a.depth, columns.end) - column;
    if (product.locate != nullptr && std::exchange(located, run / a.segments) != run / a.segments) {
      (*product.locate)(rows.begin, rows.size(), located, starts);
    }
    kernels.round(starts, rows.size(), run % a.segments * a.segment_stride + column % a.depth, count,
                  target(rows.begin, column), 2 * stride);
    column += count;
  }
}

// The left factor is written a block at a time, as float32 or as bfloat16.
void MultiplyStaged(const Product& product, Span all) {
  constexpr int64_t kResidentFloats = 96 << 10;
  constexpr int64_t kShortBlock = 64;
  const PackedMatrix& b = product.b;
  const BFloat16Kernels* const narrow = b.type == DType::kBFloat16 ? BFloat16KernelsOfProcessor() : nullptr;
  const TileKernels& tiles = narrow != nullptr ? narrow->tiles : Tiles();
  const ScopedTileRegisters registers(narrow, BFloat16Kernels::kTileRows);
  const int64_t height = PackedHeight(b.k, b.type);
  const bool has_amx = narrow != nullptr && narrow->has_amx;
  const int64_t depth = EvenPart(
      height, has_amx ? kMostStagedDepth : std::min(kMostStagedDepth, kPieceFloats / tiles.panel_width), kLineFloats);
  // With an odd number of cache lines in a row, neighbours do not meet in one set of the cache.
  const int64_t stride = ((CeilDiv(depth, kLineFloats) + 1) | 1) * kLineFloats;
  // Weights that stay in the second-level cache may pass often, and the block then stays in the first.
  const bool is_resident = height * b.n <= kResidentFloats && all.size() > kBlockRows;
  const int64_t rows =
      EvenPart(all.size(), is_resident ? kShortBlock : kBlockRows, has_amx ? 2 * tiles.tile_rows : tiles.tile_rows);
  float* const staged = StagingMemory();
  PanelTask task{
      .a = staged, .a_stride = stride, .segments = 1, .c_stride = product.c_stride, .alpha = product.finish.alpha};
  for (int64_t row = all.begin; row < all.end; row += rows) {
    SetRows(tiles, std::min(rows, all.end - row), task);
    for (int64_t from = 0; from < height; from += depth) {
      task.depth = std::min(depth, height - from);
      const Span block{row, row + task.rows};
      CheckStop();
      if (narrow != nullptr) {
        StageRounded(*narrow, product, block, {2 * from, std::min(2 * (from + task.depth), b.k)}, staged, stride);
      } else {
        (*product.make)(block, {from, from + task.depth}, staged, stride);
      }
      MultiplyPiece(tiles, product, row, from, from + task.depth == height, task);
    }
  }
}

}  // namespace

void MultiplyRounded(int64_t m, const float* a, int64_t a_stride, const GatheredRows& layout, PackedMatrix b, float* c,
                     const Finish& finish) {
  const TileKernels& tiles = BFloat16KernelsOfProcessor()->tiles;
  PanelTask task{.a = a,
                 .a_stride = a_stride,
                 .segments = layout.segments,
                 .segment_stride = layout.segment_stride,
                 .depth = layout.depth,
                 .c_stride = b.n,
                 .alpha = finish.alpha};
  SetRows(tiles, m, task);
  CheckStop();
  MultiplyPiece(tiles, {.b = b, .c = c, .c_stride = b.n, .finish = finish}, 0, 0, /*is_last=*/true, task);
}

void MultiplyRows(const Product& product, Span rows, const ProductSeries& series) {
  const ScopedFlush flush;
  if (product.make != nullptr || product.b.type != DType::kFloat32) return MultiplyStaged(product, rows);
  MultiplyInPlace(product, rows, series);
}

}  // namespace tfmini::tuned
