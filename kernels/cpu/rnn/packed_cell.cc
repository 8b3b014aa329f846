#include "kernels/cpu/rnn/packed_cell.h"

#include <algorithm>
#include <span>

#include "core/threads.h"
#include "core/weight_store.h"
#include "kernels/cpu/rnn/step_math.h"
#include "kernels/cpu/tuned/packed_product.h"

namespace tfmini {
namespace {

enum class Panels : uint8_t { kGeneral, kStep };

// A step's panels are all whole, while the last of a general product's is only as wide as it needs to be.
Tensor Pack(std::span<const WeightBlock> gates, int64_t rows, int64_t units, Panels kind) {
  const int64_t lanes = tuned::VectorWidth();
  const int64_t panel = kind == Panels::kStep ? kStepPanelVectors : tuned::PanelWidth() / lanes;
  const int64_t count = std::ssize(gates);
  const int64_t vectors = RoundUp(CeilDiv(units, lanes) * count, kind == Panels::kStep ? panel : 1);
  Tensor packed = AllocateTensor(DType::kFloat32, {rows, vectors * lanes});
  float* data = packed.data<float>();
  constexpr int64_t kBand = 16;  // Rows of the source that stay in the cache while each panel takes its part.
  ParallelFor(CeilDiv(vectors, panel), 4.0 * static_cast<double>(rows * panel * lanes),
              [&](int64_t begin, int64_t end) {
                for (int64_t band = 0; band < rows; band += kBand) {
                  for (int64_t vector = begin * panel; vector < std::min(end * panel, vectors); ++vector) {
                    const int64_t first = vector - vector % panel;
                    const int64_t width = std::min(panel, vectors - first) * lanes;
                    const int64_t unit = vector / count * lanes;
                    const int64_t taken = std::clamp<int64_t>(units - unit, 0, lanes);
                    for (int64_t row = band; row < std::min(rows, band + kBand); ++row) {
                      float* to = data + (first * rows + vector - first) * lanes + row * width;
                      gates[vector % count].CopyRow(row, unit, taken, to);
                      std::fill(to + taken, to + lanes, 0.0F);
                    }
                  }
                }
              });
  return packed;
}

}  // namespace

PackedCell::PackedCell(const RecurrentCell& cell, const CellWeights& weights, WeightStore& store) {
  const int gates = GateCount(cell.kind);
  const int direct = DirectGateCount(cell.kind);
  matrices = store.Get<Matrices>(weights.input[0].source, weights.CacheForm(cell), [&] {
    const std::span<const WeightBlock> recurrent = weights.recurrent;
    Matrices made = {weights, Pack(weights.input, cell.features, cell.units, Panels::kGeneral),
                     Pack(recurrent.first(direct), cell.units, cell.units, Panels::kStep),
                     Pack(recurrent.subspan(direct), cell.units, cell.units, Panels::kStep)};
    weights.Release();
    return made;
  });
  int64_t offset = 0;
  const auto next_vectors = [&](int count) {
    WeightBlock rows[kMostGates];
    for (int i = 0; i < count; ++i, offset += cell.units) rows[i] = {weights.vectors, offset};
    return Pack(std::span(rows, count), 1, cell.units, Panels::kStep);
  };
  input_bias = next_vectors(gates);
  direct_bias = next_vectors(direct);
  candidate_bias = next_vectors(gates - direct);
  peepholes = next_vectors(cell.peepholes ? 3 : 0);
}

}  // namespace tfmini
