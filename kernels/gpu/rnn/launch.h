// The kernels that advance recurrent cells, once the products of their inputs are known.
#pragma once

#include "kernels/gpu/cuda/launch.h"
#include "registry/ops/recurrent_layer.h"

namespace tfmini::gpu {

struct DirectionOperands {
  const float* from_input;  // [rows of x, gates * units], without the bias.
  const float* recurrent;   // [gates * units, units]
  const float* vectors;     // As CellWeights::vectors.
};

struct LayerLaunch {
  RecurrentCell cell;
  LayerRun run;
  DirectionOperands operands[kMostDirections];
  FaultSink faults;  // Only for lengths that are checked.
};

// The resident kernel runs all the steps at once. A cluster of blocks holds one direction's recurrent weights in its
// registers, and takes up to this many sequences. Clusters never wait for each other.
inline constexpr int kMostClusterRows = 8;

// How many clusters for this cell the current card runs at a time: 0 if it has none, or the cell is too large.
int ResidentClusters(const RecurrentCell& cell);
cudaError_t LaunchResident(cudaStream_t stream, const LayerLaunch& layer, int clusters);

// Otherwise the products are made step by step, and a direction's state lies in its final outputs.
struct StepLaunch {
  enum class Stage : uint8_t {
    kStart,    // Copies the initial state.
    kReset,    // Writes r * h, for kGruResetFirst.
    kAdvance,  //
  };

  Stage stage;
  int direction;
  int64_t step;
  const float* sums;            // [batch, gates * units], but without n for kGruResetFirst.
  const float* candidate_sums;  // [batch, units], for kGruResetFirst.
  float* reset_state;           //
};

cudaError_t LaunchStep(cudaStream_t stream, const LayerLaunch& layer, const StepLaunch& step);

}  // namespace tfmini::gpu
