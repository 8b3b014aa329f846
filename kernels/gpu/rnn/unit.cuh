// One unit of one sequence, as one thread computes it.
#pragma once

#include "kernels/gpu/rnn/launch.h"

namespace tfmini::gpu {

struct GateSums {
  float gate[kMostGates];
};

struct StepInput {
  GateSums sums;
  bool unmasked;
};

template <CellKind kKind>
class Unit {
 public:
  static constexpr int kGates = GateCount(kKind);
  static constexpr int kDirectGates = DirectGateCount(kKind);

  __device__ Unit(const LayerLaunch& layer, int direction, int64_t item, int64_t unit)
      : layer_(layer), cell_(layer.cell), run_(layer.run.direction[direction]), item_(item), unit_(unit) {
    const DirectionOperands& operands = layer.operands[direction];
    const int64_t units = cell_.units;
    from_input_ = operands.from_input + item * layer.run.x_item_stride * kGates * units + unit;
    y_ = layer.run.y + (item * layer.run.y_item_stride * layer.run.directions + direction) * units + unit;
    length_ = run_.lengths != nullptr ? run_.lengths[item] : layer.run.steps;
#pragma unroll
    for (int g = 0; g < kGates; ++g) {
      input_bias_[g] = operands.vectors[g * units + unit];
      recurrent_bias_[g] = operands.vectors[(kGates + g) * units + unit];
    }
    if (kKind == CellKind::kLstm && cell_.peepholes) {
#pragma unroll
      for (int g = 0; g < 3; ++g) peephole_[g] = operands.vectors[(2 * kGates + g) * units + unit];
    }
  }

  __device__ void Start() {
    if (run_.checks_lengths && unit_ == 0 && (length_ < 0 || length_ > layer_.run.steps)) {
      layer_.faults.Report(length_, layer_.run.steps);
    }
    h_ = run_.h.first[item_ * run_.h.first_stride + unit_];
    if (kKind == CellKind::kLstm) c_ = run_.c.first[item_ * run_.c.first_stride + unit_];
  }

  // Takes up what Store and Put have left, if `previous_time` is not negative.
  __device__ void Resume(int64_t previous_time) {
    h_ = run_.h.last[item_ * cell_.units + unit_];
    if (kKind == CellKind::kLstm) c_ = run_.c.last[item_ * cell_.units + unit_];
    if (previous_time >= 0 && layer_.run.idle == IdleOutput::kPrevious) output_ = OutputAt(previous_time);
  }

  __device__ void Store() const {
    run_.h.last[item_ * cell_.units + unit_] = h_;
    if (kKind == CellKind::kLstm) run_.c.last[item_ * cell_.units + unit_] = c_;
  }

  __device__ StepInput Read(int64_t time) const {
    StepInput input = {};
    const float* row = from_input_ + time * layer_.run.x_time_stride * kGates * cell_.units;
#pragma unroll
    for (int g = 0; g < kGates; ++g) input.sums.gate[g] = row[g * cell_.units];
    input.unmasked = run_.mask == nullptr || run_.mask[time * layer_.run.batch + item_];
    return input;
  }

  __device__ float h() const { return h_; }
  __device__ float ResetState(const StepInput& input, const GateSums& sums) const {
    return Gate(Sum(input, sums, 0)) * h_;
  }

  __device__ void Step(int64_t time, const StepInput& input, const GateSums& sums) {
    if (time < length_ && input.unmasked) {
      Advance(input, sums);
      output_ = h_;
    } else if (layer_.run.idle != IdleOutput::kPrevious) {
      output_ = layer_.run.idle == IdleOutput::kState ? h_ : 0;
    }
  }

  __device__ void Put(int64_t time) const { OutputAt(time) = output_; }
  __device__ void PutZero(int64_t time) const { OutputAt(time) = 0; }

 private:
  // Unlike fminf and fmaxf, it keeps a NaN.
  __device__ static float Clamp(float x, float low, float high) { return x < low ? low : x > high ? high : x; }

  __device__ float Gate(float x) const { return cell_.hard_gates ? Clamp(x, 0, 1) : __fdividef(1, 1 + __expf(-x)); }

  __device__ float Activate(float x) const {
    const float squashed = tanhf(x);
    return cell_.activation == CellActivation::kTanh            ? squashed
           : cell_.activation == CellActivation::kRelu && x < 0 ? 0
                                                                : x;
  }

  __device__ float Sum(const StepInput& input, const GateSums& sums, int g) const {
    return input.sums.gate[g] + (input_bias_[g] + recurrent_bias_[g]) + sums.gate[g];
  }

  __device__ void Advance(const StepInput& input, const GateSums& sums) {
    if constexpr (kKind == CellKind::kSimple) {
      h_ = Activate(Sum(input, sums, 0));
    } else if constexpr (kKind == CellKind::kLstm) {
      const auto gate = [&](int g, int peephole) {
        const float sum = Sum(input, sums, g);
        return Gate(cell_.peepholes ? sum + peephole_[peephole] * c_ : sum);
      };
      c_ = gate(1, 1) * c_ + gate(0, 0) * Activate(Sum(input, sums, 2));
      if (cell_.clip > 0) c_ = Clamp(c_, -cell_.clip, cell_.clip);
      h_ = gate(3, 2) * Activate(c_);
    } else {
      const float reset = kKind == CellKind::kGru ? Gate(Sum(input, sums, 0)) : 1;
      const float candidate = input.sums.gate[2] + input_bias_[2] + reset * (sums.gate[2] + recurrent_bias_[2]);
      const float update = Gate(Sum(input, sums, 1));
      h_ = update * h_ + (1 - update) * Activate(candidate);
    }
  }

  __device__ float& OutputAt(int64_t time) const {
    return y_[time * layer_.run.y_time_stride * layer_.run.directions * cell_.units];
  }

  const LayerLaunch& layer_;
  const RecurrentCell& cell_;
  const DirectionRun& run_;
  int64_t item_;
  int64_t unit_;
  int64_t length_;
  const float* from_input_;
  float* y_;
  float input_bias_[kGates];
  float recurrent_bias_[kGates];
  float peephole_[3] = {};
  float h_ = 0;
  float c_ = 0;
  float output_ = 0;
};

}  // namespace tfmini::gpu
