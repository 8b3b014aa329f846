// A task is one direction of some sequences. Tasks need nothing of each other, and each goes to a group of threads.
// The members of a group share out the units, so that each keeps its part of the weights in its own cache, and they
// go in lockstep: a phase ends wherever a product needs the whole state.
#include "kernels/cpu/rnn/layer_steps.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/lockstep.h"
#include "core/threads.h"
#include "kernels/cpu/rnn/step_math.h"
#include "kernels/cpu/tuned/packed_product.h"

namespace tfmini {
namespace {

// Of a task's sequences, and of the inputs whose products are made at once.
constexpr int64_t kMostRows = 96;
// In multiplications: what pays for waking a thread, and for meeting at each step.
constexpr double kLeastWorkPerThread = 2e5;
constexpr int64_t kLeastWeightsPerMember = 12 << 10;
// With up to this many weights for each of its sequences, a thread reads them as fast as it multiplies.
constexpr int64_t kWeightsPerRow = 16 << 10;

// The sizes of a layer, and the memory that its threads share.
struct Layer {
  Layer(const RecurrentCell& cell, std::span<const PackedCell> weights, const LayerRun& run)
      : cell(cell), weights(weights), run(run) {}

  // A sequence has two copies of h, which take turns, and StepCells::inner.
  float* StateOf(int direction, int64_t item, int slot) const {
    return states + ((direction * run.batch + item) * 3 + slot) * state_stride;
  }

  const RecurrentCell& cell;
  std::span<const PackedCell> weights;
  const LayerRun& run;
  const StepMath& math = StepMathForThisProcessor();
  int64_t lanes = tuned::VectorWidth();
  int64_t gates = GateCount(cell.kind);
  int64_t direct_gates = DirectGateCount(cell.kind);
  int64_t blocks = CeilDiv(cell.units, lanes);
  // A member's share starts with a panel of each product.
  int64_t granule = cell.kind == CellKind::kLstm ? 1 : kStepPanelVectors;
  int64_t state_stride = RoundUp(blocks * lanes, 16);
  float* states = nullptr;
};

struct Split {
  Split(const Layer& layer, int threads) {
    const int64_t weights = layer.gates * layer.cell.units * layer.cell.units;
    const int64_t batch = layer.run.batch;
    const int64_t for_direction = std::max(threads / layer.run.directions, 1);
    const int64_t most_members = std::min(weights / kLeastWeightsPerMember, CeilDiv(layer.blocks, layer.granule));
    const int64_t wanted_parts = std::max<int64_t>(batch * kWeightsPerRow / weights, 1);
    const int64_t fewest_parts = CeilDiv(for_direction, std::max<int64_t>(most_members, 1));
    const int64_t at_once = std::min({std::max(wanted_parts, fewest_parts), for_direction, batch});
    members = std::max<int64_t>(std::min(for_direction / at_once, most_members), 1);
    parts = std::min(RoundUp(CeilDiv(batch, kMostRows), at_once), batch);
    groups = std::min(threads / members, parts * layer.run.directions);
  }

  int64_t members;  // Of a group.
  int64_t parts;    // Of the batch. Part p has every `parts`th sequence from p on, which evens out sorted lengths.
  int64_t groups;
};

class alignas(64) Member {
 public:
  // Its rows of gates are a little longer than they need be, so that they start in different sets of the cache.
  static int64_t GatesStride(const Layer& layer, int64_t blocks) {
    return RoundUp(RoundUp(blocks, kStepPanelVectors) * layer.gates * layer.lanes + 2 * tuned::PanelWidth(), 32) + 16;
  }
  static int64_t Rows(const Layer& layer) { return std::min(kMostRows, layer.run.steps * layer.run.batch); }
  static int64_t MemoryFloats(const Layer& layer) {
    const int64_t gate_rows = Rows(layer) + std::min(kMostRows, layer.run.batch);
    return RoundUp(gate_rows * GatesStride(layer, layer.blocks) + Rows(layer) * layer.cell.features, 16);
  }

  Member(const Layer& layer, const Split& split, int64_t group, int64_t index, float* memory)
      : layer_(layer), run_(layer.run), split_(split), task_(group) {
    const int64_t count = split.members;
    const int64_t granules = CeilDiv(layer.blocks, layer.granule);
    first_block_ = granules * index / count * layer.granule;
    blocks_ = std::min(granules * (index + 1) / count * layer.granule, layer.blocks) - first_block_;
    first_unit_ = first_block_ * layer.lanes;
    units_ = std::min(blocks_ * layer.lanes, layer.cell.units - first_unit_);
    stride_ = GatesStride(layer, blocks_);
    from_input_ = memory;
    sums_ = from_input_ + Rows(layer) * stride_;
    inputs_ = sums_ + std::min(kMostRows, run_.batch) * stride_;
  }

  // Does one phase. Returns false after the last.
  bool Advance() {
    if (step_ == kUnstarted) {
      StartTask();
    } else if (step_ < run_.steps && (is_half_done_ || BeginStep())) {
      FinishStep();
    }
    if (step_ < run_.steps) return true;
    for (const Sequence& sequence : sequences()) Finish(sequence);
    step_ = kUnstarted;
    task_ += split_.groups;
    return task_ < split_.parts * run_.directions;
  }

 private:
  static constexpr int kInner = 2;
  static constexpr int64_t kUnstarted = -1;

  struct Sequence {
    int64_t item = 0;
    int slot = 0;        // Which copy of h is current.
    bool shown = false;  // Whether it puts out h when it is idle.
  };

  std::span<Sequence> sequences() { return {sequences_, static_cast<size_t>(count_)}; }
  const DirectionRun& direction() const { return run_.direction[direction_]; }
  const PackedCell& weights() const { return layer_.weights[direction_]; }
  float* Own(const Sequence& sequence, int slot) const {
    return layer_.StateOf(direction_, sequence.item, slot) + first_unit_;
  }

  int64_t TimeOf(int64_t step) const { return direction().backward ? run_.steps - 1 - step : step; }
  bool IsActive(const Sequence& sequence, int64_t time) const {
    return (direction().lengths == nullptr || time < direction().lengths[sequence.item]) &&
           (direction().mask == nullptr || direction().mask[time * run_.batch + sequence.item]);
  }

  void StartTask() {
    direction_ = static_cast<int>(task_ % run_.directions);
    count_ = 0;
    for (int64_t item = task_ / run_.directions; item < run_.batch; item += split_.parts) {
      Start(sequences_[count_++] = {.item = item});
    }
    step_ = multiplied_steps_ = 0;
  }

  void Start(Sequence& sequence) const {
    const auto load = [&](const StateRun& state, float* to) {
      std::copy_n(state.first + sequence.item * state.first_stride + first_unit_, units_, to);
      std::fill(to + units_, to + blocks_ * layer_.lanes, 0.0F);
    };
    load(direction().h, Own(sequence, 0));
    if (layer_.cell.kind == CellKind::kLstm) load(direction().c, Own(sequence, kInner));
    sequence.shown = run_.idle == IdleOutput::kState;
  }

  void Finish(const Sequence& sequence) const {
    const int64_t at = sequence.item * layer_.cell.units + first_unit_;
    std::copy_n(Own(sequence, sequence.slot), units_, direction().h.last + at);
    if (layer_.cell.kind == CellKind::kLstm) std::copy_n(Own(sequence, kInner), units_, direction().c.last + at);
  }

  // Makes a row of gates for each active sequence at as many steps as fit. Returns the step after the last.
  int64_t MultiplyInputs(int64_t step) {
    const int64_t features = layer_.cell.features;
    int64_t rows = 0;
    for (; step < run_.steps && rows + count_ <= Rows(layer_); ++step) {
      const int64_t time = TimeOf(step);
      for (const Sequence& sequence : sequences()) {
        if (!IsActive(sequence, time)) continue;
        const int64_t row = time * run_.x_time_stride + sequence.item * run_.x_item_stride;
        std::copy_n(run_.x + row * features, features, inputs_ + rows++ * features);
      }
    }
    const Tensor& packed = weights().matrices->input;
    const int64_t panel = tuned::PanelWidth();
    const int64_t first = first_unit_ * layer_.gates / panel * panel;
    const int64_t end = RoundUp((first_block_ + blocks_) * layer_.lanes * layer_.gates, panel);
    const tuned::PackedMatrix matrix = {packed.data<float>(), features, packed.dim(1)};
    if (rows > 0) {
      tuned::Multiply(rows, inputs_, features, matrix.Columns(first, end - first), from_input_, stride_,
                      {.bias = weights().input_bias.data<float>() + first});
    }
    return step;
  }

  // Returns whether FinishStep may follow in the same phase.
  bool BeginStep() {
    if (step_ == multiplied_steps_) {
      multiplied_steps_ = MultiplyInputs(step_);
      step_input_ = from_input_ + first_unit_ * layer_.gates % tuned::PanelWidth();
    }
    const int64_t time = TimeOf(step_);
    rows_ = 0;
    for (Sequence& sequence : sequences()) {
      if (IsActive(sequence, time)) {
        states_[rows_] = Own(sequence, sequence.slot) - first_unit_;
        active_[rows_++] = &sequence;
      } else {
        Put(sequence, time, sequence.shown);
      }
    }
    if (rows_ == 0) return true;
    MultiplyStates(weights().matrices->direct, weights().direct_bias, layer_.direct_gates, sums_);
    if (layer_.cell.kind != CellKind::kGruResetFirst) return true;
    for (int64_t row = 0; row < rows_; ++row) {
      layer_.math.reset(layer_.cell, CellsOf(row));
      states_[row] = Own(*active_[row], kInner) - first_unit_;
    }
    is_half_done_ = true;
    return false;
  }

  void FinishStep() {
    if (std::exchange(is_half_done_, false)) {
      MultiplyStates(weights().matrices->candidate, weights().candidate_bias, 1, sums_ + DirectWidth());
    }
    for (int64_t row = 0; row < rows_; ++row) {
      Sequence& sequence = *active_[row];
      layer_.math.advance(layer_.cell, CellsOf(row));
      sequence.slot = 1 - sequence.slot;
      sequence.shown = run_.idle != IdleOutput::kZeros;
      Put(sequence, TimeOf(step_), true);
    }
    step_input_ += rows_ * stride_;
    ++step_;
  }

  int64_t DirectWidth() const { return RoundUp(blocks_ * layer_.direct_gates, kStepPanelVectors) * layer_.lanes; }

  StepCells CellsOf(int64_t row) const {
    const Sequence& sequence = *active_[row];
    const float* sums = sums_ + row * stride_;
    return {blocks_,
            step_input_ + row * stride_,
            sums,
            sums + DirectWidth(),
            layer_.cell.peepholes ? weights().peepholes.data<float>() + 3 * first_unit_ : nullptr,
            Own(sequence, sequence.slot),
            Own(sequence, 1 - sequence.slot),
            Own(sequence, kInner)};
  }

  void MultiplyStates(const Tensor& matrix, const Tensor& bias, int64_t gates, float* sums) const {
    const bool descending = step_ % 2 == 1;
    const int64_t column = first_unit_ * gates;
    const int64_t depth = layer_.cell.units;
    layer_.math.multiply({rows_, states_, depth, matrix.data<float>() + column * depth, bias.data<float>() + column,
                          CeilDiv(blocks_ * gates, kStepPanelVectors), descending, sums, stride_});
  }

  void Put(const Sequence& sequence, int64_t time, bool shown) const {
    const int64_t row = time * run_.y_time_stride + sequence.item * run_.y_item_stride;
    float* y = run_.y + (row * run_.directions + direction_) * layer_.cell.units + first_unit_;
    if (shown) {
      std::copy_n(Own(sequence, sequence.slot), units_, y);
    } else {
      std::fill_n(y, units_, 0.0F);
    }
  }

  const Layer& layer_;
  const LayerRun& run_;
  const Split& split_;
  int64_t first_block_;
  int64_t blocks_;
  int64_t first_unit_;
  int64_t units_;
  int64_t stride_;  // Of the rows of gates in from_input_ and sums_.
  float* from_input_;
  float* sums_;
  float* inputs_;

  int64_t task_;
  int direction_ = 0;
  int64_t count_ = 0;
  Sequence sequences_[kMostRows];

  int64_t step_ = kUnstarted;
  int64_t multiplied_steps_ = 0;       // The steps before this one have their gates in from_input_.
  const float* step_input_ = nullptr;  // This step's part of that.
  bool is_half_done_ = false;
  int64_t rows_ = 0;  // How many sequences take the step.
  Sequence* active_[kMostRows];
  const float* states_[kMostRows];
};

void CheckLengths(const LayerRun& run) {
  for (const DirectionRun& direction : std::span(run.direction, run.directions)) {
    for (int64_t item = 0; item < run.batch && direction.checks_lengths; ++item) {
      const int64_t length = direction.lengths[item];
      if (length < 0 || length > run.steps) Fail(kBadLengthMessage, length, run.steps);
    }
  }
}

}  // namespace

void RunLayer(const RecurrentCell& cell, std::span<const PackedCell> weights, const LayerRun& run,
              const KernelContext& context) {
  CheckLengths(run);
  if (run.batch == 0) return;
  Layer layer(cell, weights, run);
  const double work =
      static_cast<double>(run.steps * run.batch) *
      static_cast<double>(run.directions * layer.gates * cell.units * (cell.units + cell.features + 32));
  const Split split(layer, static_cast<int>(std::clamp<double>(work / kLeastWorkPerThread, 1, MaxThreads())));
  const int64_t threads = split.groups * split.members;

  Tensor states = context.Scratch(DType::kFloat32, {run.directions, run.batch, 3, layer.state_stride});
  Tensor memory = context.Scratch(DType::kFloat32, {threads, Member::MemoryFloats(layer)});
  Tensor bookkeeping = context.Scratch(DType::kUInt8, {threads, sizeof(Progress) + sizeof(Member)});
  layer.states = states.data<float>();
  auto* progress = static_cast<Progress*>(bookkeeping.raw_data());
  auto* members = reinterpret_cast<Member*>(std::uninitialized_default_construct_n(progress, threads));
  for (int64_t i = 0; i < threads; ++i) {
    new (members + i)
        Member(layer, split, i / split.members, i % split.members, memory.data<float>() + i * memory.dim(1));
  }
  ParallelFor(threads, kLeastWorkPerThread, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t first = i - i % split.members;
      AdvanceInLockstep(std::span(progress + first, split.members), i - first,
                        [group = members + first](int64_t member) { return group[member].Advance(); });
    }
  });
}

}  // namespace tfmini
