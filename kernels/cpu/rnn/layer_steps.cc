// A task is one direction of some sequences. Tasks need nothing of each other, and each goes to a group of threads.
// The members of a group share out the units, so that each keeps its part of the weights in its own cache, and they
// meet whenever a product needs the whole state.
#include "kernels/cpu/rnn/layer_steps.h"

#include <algorithm>
#include <memory>

#include "core/team.h"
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

class Member {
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

  Member(const Layer& layer, int64_t index, int64_t count, SpinBarrier barrier, float* memory)
      : layer_(layer), run_(layer.run), barrier_(barrier) {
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

  void RunTask(int direction, int64_t part, int64_t parts) {
    direction_ = direction;
    count_ = 0;
    for (int64_t item = part; item < run_.batch; item += parts) sequences_[count_++] = {.item = item};
    for (Sequence& sequence : sequences()) Start(sequence);
    barrier_.Wait();
    for (int64_t step = 0; step < run_.steps;) {
      const float* from_input = from_input_ + first_unit_ * layer_.gates % tuned::PanelWidth();
      for (const int64_t end = MultiplyInputs(step); step < end; ++step) from_input += Step(step, from_input) * stride_;
    }
    for (const Sequence& sequence : sequences()) Finish(sequence);
  }

 private:
  static constexpr int kInner = 2;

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

  // Returns how many sequences took the step.
  int64_t Step(int64_t step, const float* from_input) {
    const int64_t time = TimeOf(step);
    Sequence* active[kMostRows];
    int64_t rows = 0;
    for (Sequence& sequence : sequences()) {
      if (IsActive(sequence, time)) {
        active[rows++] = &sequence;
      } else {
        Put(sequence, time, sequence.shown);
      }
    }
    if (rows == 0) return 0;

    const PackedCell& cell = weights();
    const bool descending = step % 2 == 1;
    const int64_t direct_width = RoundUp(blocks_ * layer_.direct_gates, kStepPanelVectors) * layer_.lanes;
    const float* peepholes = layer_.cell.peepholes ? cell.peepholes.data<float>() + 3 * first_unit_ : nullptr;
    const auto cells_of = [&](int64_t row) {
      const Sequence& sequence = *active[row];
      const float* sums = sums_ + row * stride_;
      return StepCells{blocks_,
                       from_input + row * stride_,
                       sums,
                       sums + direct_width,
                       peepholes,
                       Own(sequence, sequence.slot),
                       Own(sequence, 1 - sequence.slot),
                       Own(sequence, kInner)};
    };
    const float* states[kMostRows];
    for (int64_t row = 0; row < rows; ++row) states[row] = Own(*active[row], active[row]->slot) - first_unit_;
    MultiplyStates({states, states + rows}, cell.matrices->direct, cell.direct_bias, layer_.direct_gates, descending,
                   sums_);
    if (layer_.cell.kind == CellKind::kGruResetFirst) {
      for (int64_t row = 0; row < rows; ++row) {
        layer_.math.reset(layer_.cell, cells_of(row));
        states[row] = Own(*active[row], kInner) - first_unit_;
      }
      barrier_.Wait();
      MultiplyStates({states, states + rows}, cell.matrices->candidate, cell.candidate_bias, 1, descending,
                     sums_ + direct_width);
    }
    for (int64_t row = 0; row < rows; ++row) {
      layer_.math.advance(layer_.cell, cells_of(row));
      active[row]->slot = 1 - active[row]->slot;
      active[row]->shown = run_.idle != IdleOutput::kZeros;
    }
    barrier_.Wait();
    for (int64_t row = 0; row < rows; ++row) Put(*active[row], time, true);
    return rows;
  }

  void MultiplyStates(std::span<const float* const> states, const Tensor& matrix, const Tensor& bias, int64_t gates,
                      bool descending, float* sums) const {
    const int64_t column = first_unit_ * gates;
    const int64_t depth = layer_.cell.units;
    layer_.math.multiply({std::ssize(states), states.data(), depth, matrix.data<float>() + column * depth,
                          bias.data<float>() + column, CeilDiv(blocks_ * gates, kStepPanelVectors), descending, sums,
                          stride_});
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
  SpinBarrier barrier_;
  int64_t first_block_;
  int64_t blocks_;
  int64_t first_unit_;
  int64_t units_;
  int64_t stride_;  // Of the rows of gates in from_input_ and sums_.
  float* from_input_;
  float* sums_;
  float* inputs_;

  int direction_ = 0;
  int64_t count_ = 0;
  Sequence sequences_[kMostRows];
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
  const Split most(layer, static_cast<int>(std::clamp<double>(work / kLeastWorkPerThread, 1, MaxThreads())));
  const int threads = static_cast<int>(most.groups * most.members);

  Tensor states = context.Scratch(DType::kFloat32, {run.directions, run.batch, 3, layer.state_stride});
  Tensor memory = context.Scratch(DType::kFloat32, {threads, Member::MemoryFloats(layer)});
  Tensor mark_memory = context.Scratch(DType::kUInt8, {threads, sizeof(SpinBarrier::Mark)});
  layer.states = states.data<float>();
  auto* marks = static_cast<SpinBarrier::Mark*>(mark_memory.raw_data());
  std::uninitialized_default_construct_n(marks, threads);
  RunTeam(threads, [&](int thread, int size) {
    const Split split = size == threads ? most : Split(layer, size);
    const int64_t group = thread / split.members;
    const int64_t index = thread % split.members;
    if (group >= split.groups) return;
    const SpinBarrier barrier(std::span(marks + group * split.members, split.members), index);
    Member member(layer, index, split.members, barrier, memory.data<float>() + thread * memory.dim(1));
    for (int64_t task = group; task < split.parts * run.directions; task += split.groups) {
      member.RunTask(static_cast<int>(task % run.directions), task / run.directions, split.parts);
    }
  });
}

}  // namespace tfmini
