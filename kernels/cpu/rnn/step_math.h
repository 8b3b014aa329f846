// The arithmetic of one step of a recurrent layer, on whole vectors.
//
// The units are padded to blocks of one vector. A row of gates holds, for each block in turn, a vector for each gate.
#pragma once

#include <cstdint>

#include "registry/ops/recurrent_layer.h"

namespace tfmini {

inline constexpr int64_t kStepPanelVectors = 4;

// sums = bias + states * weights, for a few rows. Unlike a general product, it runs at the speed at which the weights
// can be read even for one row.
struct StepProduct {
  int64_t rows;
  const float* const* states;
  int64_t depth;
  const float* weights;  // Row-major panels of kStepPanelVectors vectors.
  const float* bias;
  int64_t panels;
  bool descending;  // The order of the panels. What was read last is the likeliest to be in the cache.
  float* sums;
  int64_t sums_stride;
};

// Some blocks of one sequence. Every pointer is to the first of them.
struct StepCells {
  int64_t blocks;
  const float* from_input;      // A row of gates.
  const float* sums;            // The same, but without n for kGruResetFirst.
  const float* candidate_sums;  // For kGruResetFirst.
  const float* peepholes;       // A row of three gates, if the cell has them.
  const float* h;
  float* new_h;
  float* inner;  // An LSTM's c, or r * h.
};

struct StepMath {
  void (*multiply)(const StepProduct& product);
  // Sets `inner` to r * h.
  void (*reset)(const RecurrentCell& cell, const StepCells& cells);
  void (*advance)(const RecurrentCell& cell, const StepCells& cells);
};

// Its vectors have tuned::VectorWidth() floats.
const StepMath& StepMathForThisProcessor();

}  // namespace tfmini
