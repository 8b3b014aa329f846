// Packs right factors, and shares products among the threads.
#include "kernels/cpu/tuned/packed_product.h"

#include "core/shapes.h"
#include "core/threads.h"
#include "kernels/cpu/tuned/bfloat16.h"
#include "kernels/cpu/tuned/gathered_product.h"
#include "kernels/cpu/tuned/pieces.h"
#include "kernels/cpu/tuned/product_blocks.h"
#include "kernels/cpu/tuned/tiles.h"

namespace tfmini::tuned {
namespace {

// For the pieces that threads share out.
constexpr int64_t kLeastRows = 24;
constexpr int64_t kLeastColumns = 32;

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
  const double cycles =
      static_cast<double>(b.k * b.n) * (static_cast<double>(m) / 16 + 0.25) / (b.type == DType::kFloat32 ? 1 : 2);
  const int64_t parts = m > 0 ? ThreadsFor(cycles) : 1;
  if (parts == 1) return MultiplyRows(product, {0, m});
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
    MultiplyRows(own, rows);
  };
  // Every piece reads one factor whole, which had better be the smaller.
  const auto pieces = static_cast<int64_t>(cycles / static_cast<double>(parts) / kLeastCyclesPerPiece) + 1;
  // Each piece stages its own rows.
  const int64_t factor = product.make != nullptr || b.type != DType::kFloat32 ? 4 : 1;
  if (rows_of(0).size() > panels_of(0).size() * width) {
    ForEachPiece(row_cuts * column_cuts, std::max(factor * kLeastRows, rows_of(0).size() / pieces), rows_of,
                 [&](int64_t part, Span rows) { run(rows, panels_of(part)); });
  } else {
    ForEachPiece(row_cuts * column_cuts,
                 std::max(CeilDiv(factor * factor * kLeastColumns, width), panels_of(0).size() / pieces), panels_of,
                 [&](int64_t part, Span some_panels) { run(rows_of(part), some_panels); });
  }
}

}  // namespace

int64_t VectorWidth() { return Tiles().lanes; }
int64_t PanelWidth() { return Tiles().panel_width; }
DType FactorType(bool takes_bfloat16) {
  return takes_bfloat16 && BFloat16KernelsOfProcessor() != nullptr ? DType::kBFloat16 : DType::kFloat32;
}

std::string WithFactors(std::string method, bool takes_bfloat16, DType used) {
  if (!takes_bfloat16) return method;
  const BFloat16Kernels* const kernels = BFloat16KernelsOfProcessor();
  if (!method.empty()) method += ", ";
  if (kernels == nullptr) return method + "float32, since this processor has neither AMX nor AVX512-BF16";
  return method + (used == DType::kFloat32 ? "float32" : kernels->has_amx ? "bf16 on AMX" : "bf16 on AVX512-BF16");
}

int64_t PackedHeight(int64_t k, DType type) {
  if (type == DType::kFloat32) return k;
  return RoundUp(CeilDiv(k, 2), BFloat16KernelsOfProcessor()->has_amx ? BFloat16Kernels::kTileRows : 1);
}

int64_t PackedSize(int64_t k, int64_t n, DType type) {
  return CheckedMul(PackedHeight(k, type), RoundUp(n, VectorWidth()));
}

PackedMatrix Pack(int64_t k, int64_t n, MatrixRef<float> b, float* to, const float* column_scale, DType type) {
  const TileKernels& tiles = Tiles();
  // A band of b's rows stays in the cache until every panel has had its part.
  constexpr int64_t kBand = PackedMatrix::kRowUnit;
  const auto pack = b.transposed ? tiles.pack_transposed : tiles.pack;
  const auto* bytes = reinterpret_cast<const char*>(b.data);
  const int64_t height = PackedHeight(k, type);
  const auto pack_block = [&](int64_t row, int64_t column) {
    const int64_t rows = std::min(kBand, k - row);
    const int64_t width = std::min(tiles.panel_width, n - column);
    const int64_t padded = width == tiles.panel_width ? width : RoundUp(width, tiles.lanes);
    const char* from = bytes + (row * b.row_step() + column * b.column_step()) * sizeof(float);
    const float* scale = column_scale != nullptr ? column_scale + column : nullptr;
    float* const panel = to + column * height;
    if (type == DType::kFloat32) return pack(from, b.stride, rows, width, scale, panel + row * padded);
    alignas(64) float wide[kBand * kMaxPanelWidth];
    pack(from, b.stride, rows, width, scale, wide);
    std::fill(wide + rows * padded, wide + kBand * padded, 0.0F);
    BFloat16KernelsOfProcessor()->pair(wide, std::min(kBand / 2, height - row / 2), padded, panel + row / 2 * padded);
  };
  ParallelFor(CeilDiv(n, tiles.panel_width), static_cast<double>(k * tiles.panel_width),
              [&](int64_t begin, int64_t end) {
                for (int64_t row = 0; row < k; row += kBand) {
                  for (int64_t panel = begin; panel < end; ++panel) pack_block(row, panel * tiles.panel_width);
                }
              });
  return {to, k, n, type, height};
}

void Multiply(int64_t m, const float* a, int64_t a_stride, PackedMatrix b, float* c, int64_t c_stride,
              const Finish& finish) {
  MultiplyRows({{b.k}, a, a_stride, nullptr, nullptr, b, c, c_stride, finish}, {0, m});
}

void MultiplyInParallel(int64_t m, const float* a, int64_t a_stride, PackedMatrix b, float* c, int64_t c_stride,
                        const Finish& finish) {
  Share(m, {{b.k}, a, a_stride, nullptr, nullptr, b, c, c_stride, finish});
}

void MultiplyGathered(int64_t m, const GatheredRows& a, RowLocator locate, PackedMatrix b, float* c, int64_t c_stride,
                      const Finish& finish) {
  Share(m, {a, nullptr, 0, &locate, nullptr, b, c, c_stride, finish});
}

void MultiplyMade(int64_t m, RowMaker make, PackedMatrix b, float* c, int64_t c_stride, const Finish& finish) {
  Share(m, {{b.k}, nullptr, 0, nullptr, &make, b, c, c_stride, finish});
}

void MultiplySeries(const ProductSeries& series, int64_t m, const GatheredRows& a, RowLocator locate, PackedMatrix b,
                    float* c, int64_t c_stride) {
  MultiplyRows({a, nullptr, 0, &locate, nullptr, b, c, c_stride}, {0, m}, series);
}

}  // namespace tfmini::tuned
