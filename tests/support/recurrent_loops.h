// Loops over one recurrent cell of any size, and the check that their replacement changes nothing.
#pragma once

#include <string>
#include <vector>

#include "registry/ops/recurrent_layer.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {

// From "x" [steps, batch, features], "h", "c" and "lengths" or "mask" to "y", "last_h" and "last_c".
struct CellLoop {
  enum class Limit : uint8_t { kNone, kLengths, kMask };

  GraphBuilder Write() const;
  std::vector<std::string> Fetches() const;
  // Idle steps hold NaN, which must reach no output.
  NamedTensors Feeds(int64_t steps, int64_t batch) const;

  CellKind kind = CellKind::kLstm;
  int64_t features = 3;
  int64_t units = 5;
  Limit limit = Limit::kNone;
  bool weights_go_round = false;  // They are loop variables, as when TensorFlow has lowered a While.
};

// Every kind of cell with every limit.
std::vector<CellLoop> CellLoops(int64_t features, int64_t units);

int64_t CountLayers(const Ran& ran);

// How a run differs from one on the host with its loops as they are, or nothing. Both may fail. `ran` gets the run.
std::string DifferenceFromLoops(const Model& model, const NamedTensors& feeds, const std::vector<std::string>& fetches,
                                const SessionOptions& options, Ran* ran = nullptr);

}  // namespace tfmini::test
