// Cuts a product into tasks that fit the caches, and shares them among the threads.
#include "kernels/cpu/tuned/packed_product.h"

#include "core/shapes.h"
#include "core/threads.h"
#include "core/work.h"
#include "kernels/cpu/tuned/flush.h"
#include "kernels/cpu/tuned/gathered_product.h"
#include "kernels/cpu/tuned/pieces.h"
#include "kernels/cpu/tuned/tiles.h"

namespace tfmini::tuned {
namespace {

// A piece of a panel stays in the first-level cache while a block of a passes it, and the block stays in the second
// while every panel passes.
constexpr int64_t kPieceFloats = 8 << 10;
constexpr int64_t kBlockFloats = 64 << 10;
constexpr int64_t kBlockRows = 210;  // A whole number of tiles of either height.
// For the pieces that threads share out.
constexpr int64_t kLeastRows = 24;
constexpr int64_t kLeastColumns = 32;
constexpr int64_t kLineBytes = 64;

struct Product {
  GatheredRows layout;
  const float* a;
  int64_t a_stride;
  const RowLocator* locate;
  PackedMatrix b;
  float* c;
  int64_t c_stride;
  Finish finish;
};

// The size of equal parts, of at most `most`, that are multiples of `unit`.
int64_t EvenPart(int64_t size, int64_t most, int64_t unit) {
  return size <= most ? size : RoundUp(CeilDiv(size, CeilDiv(size, most)), unit);
}

// For columns that end inside a vector: the task runs on a copy.
void MultiplyRagged(const TileKernels& tiles, const PanelTask& whole, int64_t width) {
  constexpr int64_t kRows = 42;  // A whole number of tiles of either height.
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

// Runs the rows and the piece of a that `task` names against every panel. The piece starts at row `from` of b.
void MultiplyPiece(const TileKernels& tiles, const Product& product, int64_t row, int64_t from, PanelTask& task) {
  const PackedMatrix& b = product.b;
  const int64_t depth = task.segments * task.depth;
  const bool is_last = from + depth == b.k;
  task.activation = is_last ? product.finish.activation : Activation::kNone;
  // Spread over the tiles, where there are enough of them to fetch a whole piece.
  const auto all_at_once = static_cast<uint32_t>(4 * sizeof(float) * tiles.lanes * tiles.tile_rows);
  task.upcoming_step = task.rows <= 2 * tiles.tile_rows
                           ? kLineBytes
                           : std::min<uint32_t>(kLineBytes, all_at_once / static_cast<uint32_t>(task.rows) + 1);
  for (int64_t column = 0; column < b.n; column += tiles.panel_width) {
    const int64_t width = std::min(tiles.panel_width, b.n - column);
    const bool is_full = width == tiles.panel_width;
    const Finish finish = product.finish.From(row, column);
    task.b = b.data + column * b.k + from * (is_full ? width : RoundUp(width, tiles.lanes));
    task.c = product.c + row * product.c_stride + column;
    task.bias = is_last ? finish.bias : nullptr;
    task.addend = from == 0 ? finish.addend : task.c;
    task.addend_stride = from == 0 ? finish.addend_stride : task.c_stride;
    const int64_t next = column + width < b.n ? (column + width) * b.k + from * width
                         : is_last            ? b.n * b.k
                                              : (from + depth) * tiles.panel_width;
    task.upcoming = reinterpret_cast<uintptr_t>(b.data) + next * sizeof(float);
    if (is_full) {
      tiles.multiply(task, kPanelVectors);
    } else if (width % tiles.lanes == 0) {
      tiles.multiply(task, width / tiles.lanes);
    } else {
      MultiplyRagged(tiles, task, width);
    }
  }
}

void MultiplyRows(const Product& product, int64_t begin, int64_t end) {
  const ScopedFlush flush;
  const TileKernels& tiles = Tiles();
  const GatheredRows& a = product.layout;
  const int64_t m = end - begin;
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
  for (int64_t row = begin; row < end; row += rows) {
    task.rows = std::min(rows, end - row);
    task.a = product.a + row * product.a_stride;
    int64_t from = 0;
    for (int64_t part = 0; part < a.parts; ++part) {
      if (product.locate != nullptr) (*product.locate)(row, task.rows, part, starts);
      for (int64_t segment = 0; segment < a.segments; segment += segments) {
        task.segments = std::min(segments, a.segments - segment);
        int64_t at = 0;
        do {
          task.offset = segment * a.segment_stride + at;
          task.depth = std::min(depth, a.depth - at);
          CheckStop();
          MultiplyPiece(tiles, product, row, from, task);
          from += task.segments * task.depth;
        } while ((at += depth) < a.depth);
      }
    }
  }
}

// How many ways to cut the rows, so that the largest of `parts` parts has the least to compute and to read.
int64_t RowCuts(int64_t m, int64_t panels, int64_t parts) {
  // Reading a value costs as much as this many multiplications. Weights come from further away than activations.
  constexpr double kRowCost = 8;
  constexpr double kColumnCost = 12;
  int64_t best = 1;
  double least = 0;
  for (int64_t cuts = 1; cuts <= parts && (cuts == 1 || 2 * cuts <= m); ++cuts) {
    const auto rows = static_cast<double>(CeilDiv(m, cuts));
    const auto columns = static_cast<double>(CeilDiv(panels, parts / cuts) * PanelWidth());
    const double cost = rows * columns + kRowCost * rows + kColumnCost * columns;
    if (cuts > 1 && cost >= least) continue;
    best = cuts;
    least = cost;
  }
  return best;
}

void Share(int64_t m, const Product& product) {
  const PackedMatrix& b = product.b;
  // With few rows, reading b takes longer than multiplying.
  const double cycles = static_cast<double>(b.k * b.n) * (static_cast<double>(m) / 16 + 0.25);
  const int64_t parts = m > 0 ? ThreadsFor(cycles) : 1;
  if (parts == 1) return MultiplyRows(product, 0, m);
  const int64_t width = PanelWidth();
  const int64_t panels = CeilDiv(b.n, width);
  const int64_t row_cuts = RowCuts(m, panels, parts);
  const int64_t column_cuts = std::min(panels, parts / row_cuts);
  const auto rows_of = [&](int64_t part) { return PartOf(m, part / column_cuts, row_cuts); };
  const auto panels_of = [&](int64_t part) { return PartOf(panels, part % column_cuts, column_cuts); };
  const auto run = [&](Span rows, Span some_panels) {
    const int64_t first = some_panels.begin * width;
    Product own = product;
    own.b = b.Columns(first, some_panels.size() * width);
    own.c += first;
    own.finish = product.finish.From(0, first);
    MultiplyRows(own, rows.begin, rows.end);
  };
  // Every piece reads one factor whole, which had better be the smaller.
  const auto pieces = static_cast<int64_t>(cycles / static_cast<double>(parts) / kLeastCyclesPerPiece) + 1;
  if (rows_of(0).size() > panels_of(0).size() * width) {
    ForEachPiece(row_cuts * column_cuts, std::max(kLeastRows, rows_of(0).size() / pieces), rows_of,
                 [&](int64_t part, Span rows) { run(rows, panels_of(part)); });
  } else {
    ForEachPiece(row_cuts * column_cuts, std::max(CeilDiv(kLeastColumns, width), panels_of(0).size() / pieces),
                 panels_of, [&](int64_t part, Span some_panels) { run(rows_of(part), some_panels); });
  }
}

}  // namespace

int64_t VectorWidth() { return Tiles().lanes; }
int64_t PanelWidth() { return Tiles().panel_width; }
int64_t PackedSize(int64_t k, int64_t n) { return CheckedMul(k, RoundUp(n, VectorWidth())); }

PackedMatrix Pack(int64_t k, int64_t n, MatrixRef<float> b, float* to, const float* column_scale) {
  const TileKernels& tiles = Tiles();
  // A band of b's rows stays in the cache until every panel has had its part.
  constexpr int64_t kBand = 32;
  const auto pack = b.transposed ? tiles.pack_transposed : tiles.pack;
  const auto* bytes = reinterpret_cast<const char*>(b.data);
  ParallelFor(CeilDiv(n, tiles.panel_width), static_cast<double>(k * tiles.panel_width),
              [&](int64_t begin, int64_t end) {
                for (int64_t row = 0; row < k; row += kBand) {
                  for (int64_t column = begin * tiles.panel_width; column < end * tiles.panel_width;
                       column += tiles.panel_width) {
                    const int64_t width = std::min(tiles.panel_width, n - column);
                    const char* from = bytes + (row * b.row_step() + column * b.column_step()) * sizeof(float);
                    const float* scale = column_scale != nullptr ? column_scale + column : nullptr;
                    float* panel = to + column * k + row * RoundUp(width, tiles.lanes);
                    pack(from, b.stride, std::min(kBand, k - row), width, scale, panel);
                  }
                }
              });
  return {to, k, n};
}

void Multiply(int64_t m, const float* a, int64_t a_stride, PackedMatrix b, float* c, int64_t c_stride,
              const Finish& finish) {
  MultiplyRows({{b.k}, a, a_stride, nullptr, b, c, c_stride, finish}, 0, m);
}

void MultiplyInParallel(int64_t m, const float* a, int64_t a_stride, PackedMatrix b, float* c, int64_t c_stride,
                        const Finish& finish) {
  Share(m, {{b.k}, a, a_stride, nullptr, b, c, c_stride, finish});
}

void MultiplyGathered(int64_t m, const GatheredRows& a, RowLocator locate, PackedMatrix b, float* c, int64_t c_stride,
                      const Finish& finish) {
  Share(m, {a, nullptr, 0, &locate, b, c, c_stride, finish});
}

}  // namespace tfmini::tuned
