#include "kernels/cpu/rnn/step_math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/rnn/step_math.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/tuned/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {
namespace {

// As many as the registers hold: 32 with 16 lanes, and else 16.
constexpr int kMostTileRows = kMaxLanes >= 16 ? 6 : 3;

template <int kRows>
HWY_NOINLINE void MultiplyTile(const float* const* states, int64_t depth, const float* weights, const float* bias,
                               float* sums, int64_t stride) {
  const int64_t lanes = LaneCount();
  const float* rows[kRows];
  Floats tile[kRows][kStepPanelVectors];
  TFMINI_UNROLLED for (int i = 0; i < kRows; ++i) {
    rows[i] = states[i];
    TFMINI_UNROLLED for (int j = 0; j < kStepPanelVectors; ++j) tile[i][j] = LoadAll(bias + j * lanes);
  }
  for (int64_t k = 0; k < depth; ++k, weights += kStepPanelVectors * lanes) {
    Floats state[kRows];
    TFMINI_UNROLLED for (int i = 0; i < kRows; ++i) state[i] = Splat(rows[i][k]);
    TFMINI_UNROLLED for (int j = 0; j < kStepPanelVectors; ++j) {
      const Floats weight = LoadAll(weights + j * lanes);
      TFMINI_UNROLLED for (int i = 0; i < kRows; ++i) AddProduct(tile[i][j], state[i], weight);
    }
  }
  TFMINI_UNROLLED for (int i = 0; i < kRows; ++i) {
    TFMINI_UNROLLED for (int j = 0; j < kStepPanelVectors; ++j) StoreAll(tile[i][j], sums + i * stride + j * lanes);
  }
}

template <int kRows>
HWY_INLINE auto TileFor(int64_t rows) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return TileFor<kRows - 1>(rows);
  }
  return &MultiplyTile<kRows>;
}

void Multiply(const StepProduct& product) {
  const int64_t width = kStepPanelVectors * LaneCount();
  const int64_t tiles = (product.rows + kMostTileRows - 1) / kMostTileRows;
  const int64_t least_rows = product.rows / tiles;
  const int64_t taller_tiles = product.rows % tiles;
  for (int64_t i = 0; i < product.panels; ++i) {
    const int64_t column = (product.descending ? product.panels - 1 - i : i) * width;
    for (int64_t tile = 0, row = 0; tile < tiles; ++tile) {
      const int64_t rows = least_rows + (tile < taller_tiles ? 1 : 0);
      TileFor<kMostTileRows>(rows)(product.states + row, product.depth, product.weights + column * product.depth,
                                   product.bias + column, product.sums + row * product.sums_stride + column,
                                   product.sums_stride);
      row += rows;
    }
  }
}

// One block of StepCells.
class Block {
 public:
  HWY_INLINE Block(const RecurrentCell& cell, const StepCells& cells, int64_t index)
      : cell_(cell), cells_(cells), at_(index * LaneCount()) {}

  HWY_INLINE void Simple() const { StoreAll(Activate(Sum(1, 0)), cells_.new_h + at_); }

  HWY_INLINE void LstmMemory() const {
    const Floats old = LoadAll(cells_.inner + at_);
    Floats c = hn::MulAdd(LstmGate(1, 1, old), old, hn::Mul(LstmGate(0, 0, old), Activate(Sum(4, 2))));
    if (cell_.clip > 0) c = Clamped(c, Splat(-cell_.clip), Splat(cell_.clip));
    StoreAll(c, cells_.inner + at_);
  }

  HWY_INLINE void LstmOutput() const {
    const Floats c = LoadAll(cells_.inner + at_);
    StoreAll(hn::Mul(LstmGate(3, 2, c), Activate(c)), cells_.new_h + at_);
  }

  HWY_INLINE void Gru() const {
    Blend(Sum(3, 1), hn::MulAdd(Gate(Sum(3, 0)), Part(cells_.sums, 3, 2), Part(cells_.from_input, 3, 2)));
  }

  HWY_INLINE void Reset() const { StoreAll(hn::Mul(Gate(DirectSum(0)), LoadAll(cells_.h + at_)), cells_.inner + at_); }

  HWY_INLINE void GruAfterReset() const {
    Blend(DirectSum(1), hn::Add(Part(cells_.from_input, 3, 2), LoadAll(cells_.candidate_sums + at_)));
  }

 private:
  HWY_INLINE Floats Part(const float* row, int gates, int gate) const {
    return LoadAll(row + at_ * gates + gate * LaneCount());
  }
  HWY_INLINE Floats Sum(int gates, int gate) const {
    return hn::Add(Part(cells_.from_input, gates, gate), Part(cells_.sums, gates, gate));
  }
  HWY_INLINE Floats DirectSum(int gate) const {
    return hn::Add(Part(cells_.from_input, 3, gate), Part(cells_.sums, 2, gate));
  }

  HWY_INLINE Floats Gate(Floats x) const {
    return cell_.hard_gates ? Clamped(x, Splat(0), Splat(1)) : Gated(Splat(1), x);
  }
  HWY_INLINE Floats Activate(Floats x) const {
    if (cell_.activation == CellActivation::kTanh) return Tanh(x);
    return cell_.activation == CellActivation::kRelu ? Relu(x) : x;
  }

  HWY_INLINE Floats LstmGate(int gate, int peephole, Floats c) const {
    const Floats sum = Sum(4, gate);
    return Gate(cell_.peepholes ? hn::MulAdd(Part(cells_.peepholes, 3, peephole), c, sum) : sum);
  }

  HWY_INLINE void Blend(Floats update_sum, Floats candidate_sum) const {
    const Floats update = Gate(update_sum);
    const Floats fresh = hn::Mul(hn::Sub(Splat(1), update), Activate(candidate_sum));
    StoreAll(hn::MulAdd(update, LoadAll(cells_.h + at_), fresh), cells_.new_h + at_);
  }

  const RecurrentCell& cell_;
  const StepCells& cells_;
  int64_t at_;
};

// The copies cannot be changed by the stores, and so stay in registers.
template <void (Block::*kStage)() const>
HWY_FLATTEN void ForEachBlock(const RecurrentCell& given_cell, const StepCells& given_cells) {
  const RecurrentCell cell = given_cell;
  const StepCells cells = given_cells;
  for (int64_t index = 0; index < cells.blocks; ++index) (Block(cell, cells, index).*kStage)();
}

void Advance(const RecurrentCell& cell, const StepCells& cells) {
  switch (cell.kind) {
    case CellKind::kSimple:
      return ForEachBlock<&Block::Simple>(cell, cells);
    case CellKind::kLstm:
      // Apart, the two chains are short enough for the processor to overlap several blocks.
      ForEachBlock<&Block::LstmMemory>(cell, cells);
      return ForEachBlock<&Block::LstmOutput>(cell, cells);
    case CellKind::kGru:
      return ForEachBlock<&Block::Gru>(cell, cells);
    case CellKind::kGruResetFirst:
      return ForEachBlock<&Block::GruAfterReset>(cell, cells);
  }
}

}  // namespace

const StepMath* StepMathTable() {
  static constexpr StepMath kTable = {Multiply, ForEachBlock<&Block::Reset>, Advance};
  return &kTable;
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(StepMathTable);

const StepMath& StepMathForThisProcessor() { return *HWY_DYNAMIC_DISPATCH(StepMathTable)(); }

}  // namespace tfmini
#endif
