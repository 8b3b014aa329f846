// The loops that stay on the host as a whole, and the TensorArrays and TensorLists whose elements stay with them.
#pragma once

#include <vector>

#include "ir/frames.h"

namespace tfmini {

class HostLoops {
 public:
  // By node: whether it is heavy work that a device kernel takes, and whether it picks items out of tensor work.
  HostLoops(const Graph& graph, const Frames& frames, bool is_auto, const std::vector<bool>& heavy,
            const std::vector<bool>& picks);

  bool Contains(FrameId frame) const { return on_host_[frame]; }

  // These two take a node that uses a container.
  bool KeepsElementsOnDevice(NodeId id) const { return families_[family_of_[id]].on_device; }
  bool HoldsPickedItems(NodeId id) const { return families_[family_of_[id]].picked; }

 private:
  // The nodes that handles connect.
  struct Family {
    bool on_device = false;
    bool picked = false;
  };

  void FindFamilies(const Graph& graph);

  std::vector<bool> on_host_;  // By frame.
  std::vector<NodeId> family_of_;
  std::vector<Family> families_;
};

}  // namespace tfmini
