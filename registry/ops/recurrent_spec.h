// The op that stands for one layer of a loop over recurrent cells, in one direction or in two side by side.
//
// Its inputs are x, and for each direction h, an LSTM's c, and the lengths or the mask if there are any. Its outputs
// are y, and for each direction the last h and an LSTM's last c. The weights are in its RecurrentSpec.
#pragma once

#include <string>
#include <vector>

#include "registry/ops/cudnn_rnn_spec.h"
#include "registry/ops/recurrent_layer.h"

namespace tfmini {

// One gate's [rows, units] matrix, which is `scale` times a part of a constant. That may be mapped (core/mapped.h).
struct WeightBlock {
  // Copies `count` elements of a row, from `column` on, to every `to_stride`th float.
  void CopyRow(int64_t row, int64_t column, int64_t count, float* to, int64_t to_stride = 1) const;

  Tensor source;
  int64_t offset = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 1;
  float scale = 1;
};

struct CellWeights {
  // A WeightStore form that tells these matrices from any others, as long as their sources live.
  std::string CacheForm(const RecurrentCell& cell) const;
  // For when the matrices have been copied.
  void Release() const;

  std::vector<WeightBlock> input;
  std::vector<WeightBlock> recurrent;
  // Rows of `units`: each gate's input bias, each gate's recurrent bias, and any peepholes of i, f and o.
  Tensor vectors;
};

struct RecurrentSpec final : Params {
  enum class Limit : uint8_t { kNone, kLengths, kMask };  // int32 [batch], or bool [steps, batch, 1].
  // What y holds. Without a reader it is as for kLastStep, but no run fails for its sake.
  enum class Kept : uint8_t { kAllSteps, kLastStep, kUnread };

  struct Direction {
    CellWeights weights;
    bool backward = false;
    bool checks_lengths = false;
  };

  std::string ToString() const override;
  // Whether all but the directions are equal.
  bool IsLike(const RecurrentSpec& other) const;

  int state_count() const { return cell.kind == CellKind::kLstm ? 2 : 1; }
  double WeightCount() const {
    return static_cast<double>(std::ssize(directions) * GateCount(cell.kind) * cell.units *
                               (cell.features + cell.units));
  }

  // Why inputs of these shapes are left to the loop, which may broadcast or refuse them. Null if they fit.
  const char* Misfit(const KernelContext& context) const;
  // Allocates the outputs for inputs that fit.
  LayerRun Start(KernelContext& context) const;

  RecurrentCell cell;
  std::vector<Direction> directions;
  Limit limit = Limit::kNone;
  IdleOutput idle = IdleOutput::kZeros;
  Kept kept = Kept::kAllSteps;
  bool batch_major = false;     // Of x and y.
  bool broadcasts_h = false;    // Whether the loop takes one initial row for the whole batch.
  bool broadcasts_c = false;    //
  bool needs_a_step = false;    // The loop learns the shape of its outputs from the first one.
  int64_t declared_batch = -1;  // What the loop's outputs must have, if it is not negative.
};

// The message for a length that DirectionRun::checks_lengths refuses. It takes the length and the number of steps.
inline constexpr char kBadLengthMessage[] = "a sequence length is {}, outside [0, {}]";

// CudnnRNN in these terms. The layout must neither project nor skip its input.
RecurrentCell CellOfLayer(const CudnnRnnLayout& layout, int64_t layer);
// The final states are the context's outputs, which must have been allocated.
LayerRun RunOfLayer(const CudnnRnnGeometry& geometry, int64_t layer, const Tensor& x, Tensor& y,
                    KernelContext& context);

}  // namespace tfmini
