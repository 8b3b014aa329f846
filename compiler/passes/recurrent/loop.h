// Reads a loop as layers of cells that step through one sequence.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "compiler/passes/recurrent/cells.h"
#include "ir/frames.h"

namespace tfmini::recurrent {

// What a node after the loop gives, in place of what it reads from the loop.
struct LoopResult {
  enum class Kind : uint8_t {
    kH,
    kC,
    kOutputs,    // Time-major.
    kOneOutput,  // At the index that is the node's input 1.
    kSteps,
    kNothing,  // Other nodes only wait for it.
  };

  Kind kind = Kind::kNothing;
  size_t layer = 0;
};

struct RecurrentLoop {
  struct Layer {
    RecurrentSpec spec;
    int source = -1;                 // The earlier layer whose outputs it takes, or none for the sequence.
    std::vector<Edge> first_states;  // h, and an LSTM's c.
    std::string name;
  };

  Edge sequence;              // Time-major.
  std::optional<Edge> limit;  // The lengths or the mask.
  std::vector<Layer> layers;
  std::map<NodeId, LoopResult> results;  // Each Exit, and each node after it that must change.
  std::set<NodeId> containers;           // The nodes of its TensorArrays and lists, whose effects end with it.
};

// The nodes that decide whether a loop can be replaced.
struct LoopNodes {
  FrameId frame;
  std::vector<NodeId> members;
  std::set<NodeId> followers;  // Its Exits, the Identity nodes that hand their values on, and the readers of all these.
};

// Nothing if the loop does anything else that matters, or if that cannot be ruled out. The graph may have
// gained nodes outside the loop since `frames` was made.
std::optional<RecurrentLoop> ReadLoop(const Graph& graph, const Frames& frames, const LoopNodes& nodes);

}  // namespace tfmini::recurrent
