#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "registry/dispatch/kernel_choice.h"

namespace tfmini {

// The kernels of one executor's steps. Steps that differ only in their varying inputs share a plain kernel, since a
// small step takes less time than fetching a kernel of its own from memory.
class StepKernels {
 public:
  struct Entry {
    KernelChoice choice;
    std::vector<DType> output_types;
  };

  // The entry lasts as long as this object, and `node` must too. Throws Error if the node has no kernel.
  Entry& For(const Node& node, const NodeView& view, HostBackends backends);

 private:
  using Signature = std::tuple<std::string_view, std::vector<DType>, std::vector<const Tensor*>>;

  std::deque<Entry> entries_;
  std::map<Signature, std::pair<const Node*, Entry*>> latest_;
};

}  // namespace tfmini
