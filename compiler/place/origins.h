// What the values of a placed graph depend on, which decides the work that can be recorded once and replayed.
#pragma once

#include <vector>

#include "compiler/place/placement.h"

namespace tfmini {

// What a value on the host is worked out from. The host never sees a value on the device, so that counts as steady.
enum class Origin : uint8_t {
  kSteady,  // Constants, shapes and counters.
  kFed,     // Also a few fed numbers, such as a flag or the lengths of sequences.
  kData,    // Also fed tensors, downloads or state.
};

class Origins {
 public:
  // The graph must have its copies.
  explicit Origins(const Graph& graph);

  Origin Of(NodeId id) const { return origins_[id]; }
  bool GivesDevice(NodeId id) const { return regions_.gives_device[id]; }
  // Whether the node reads, on the host, something that changes from one iteration of its loop to the next.
  bool Varies(NodeId id) const { return varies_[id]; }

 private:
  bool FindGivesDevice(NodeId id) const;
  bool FindVaries(NodeId id) const;
  Origin FindOrigin(NodeId id) const;

  const Graph& graph_;
  Regions regions_;
  std::vector<Origin> origins_;
  std::vector<bool> varies_;
};

// Whether running the node does nothing but give outputs, or an error, that follow from its inputs.
bool IsRepeatable(const Node& node);

}  // namespace tfmini
