// Which loop each node belongs to.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/graph.h"

namespace tfmini {

using FrameId = int32_t;
inline constexpr FrameId kRootFrame = 0;

// A Merge that starts an iteration, with the value from before the loop and the one from the last iteration.
struct LoopVariable {
  NodeId merge;
  Edge first;
  Edge next;
};

class Frames {
 public:
  struct Frame {
    FrameId parent = -1;
    int depth = 0;
    NodeId first_node = 0;
    std::vector<LoopVariable> variables;
    std::vector<NodeId> exits;
  };

  // The graph must be pruned. Throws Error, naming the node, if its loops are malformed.
  explicit Frames(const Graph& graph);

  // False for a node that was added later.
  bool Knows(NodeId node) const { return node < std::ssize(running_); }
  // Where a node runs: an Enter outside its loop, an Exit inside.
  FrameId Of(NodeId node) const { return running_[node]; }
  FrameId OfOutputs(NodeId node) const { return outputs_[node]; }
  const Frame& operator[](FrameId frame) const { return frames_[frame]; }
  FrameId count() const { return static_cast<FrameId>(frames_.size()); }

  // The frame at `depth` on the way from `frame` to the root.
  FrameId Ancestor(FrameId frame, int depth) const;

 private:
  FrameId InnermostInput(const Graph& graph, NodeId id) const;
  void RefuseOwnResult(const Graph& graph, NodeId id) const;
  void AddLoopVariable(const Graph& graph, NodeId id);

  std::vector<Frame> frames_;
  std::vector<FrameId> running_;
  std::vector<FrameId> outputs_;
};

}  // namespace tfmini
