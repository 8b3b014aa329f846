// Finds the cells that a loop's variables are the states of.
#pragma once

#include <optional>
#include <span>

#include "ir/graph.h"
#include "registry/ops/recurrent_spec.h"

namespace tfmini::recurrent {

// A loop variable, and the value that a step gives it. Edges are sources (edges.h).
struct StateUpdate {
  Edge state;
  Edge value;
};

struct FoundCell {
  RecurrentCell cell;
  CellWeights weights;
  Edge input;
  StateUpdate h;
  std::optional<StateUpdate> c;
  bool broadcasts_h = true;  // Whether its nodes take one row of state for a whole batch.
  bool broadcasts_c = true;
};

// The cell whose memory is `update`: an LSTM's c, whose h is among `all`, or the h of any other cell.
std::optional<FoundCell> FindCell(const Graph& graph, StateUpdate update, std::span<const StateUpdate> all);

}  // namespace tfmini::recurrent
