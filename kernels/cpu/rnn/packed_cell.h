// One direction's weights, with their columns in the order of a row of gates (step_math.h).
#pragma once

#include <memory>

#include "registry/ops/recurrent_spec.h"

namespace tfmini {

struct PackedCell {
  struct Matrices {
    CellWeights sources;
    Tensor input;      // A tuned::PackedMatrix.
    Tensor direct;     // For a StepProduct with h.
    Tensor candidate;  // For one with r * h.
  };

  // The matrices are shared through `cache`.
  PackedCell(const RecurrentCell& cell, const CellWeights& weights, WeightStore& store);

  std::shared_ptr<const Matrices> matrices;
  Tensor input_bias;
  Tensor direct_bias;
  Tensor candidate_bias;
  Tensor peepholes;
};

}  // namespace tfmini
