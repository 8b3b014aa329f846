#pragma once

#include <map>
#include <mutex>
#include <string>

#include "compiler/lower/names.h"
#include "registry/opdefs/graph_def.h"

namespace tfmini {

// The functions of a graph, and those that its StableHLO modules become. Threads may share it.
class Functions {
 public:
  struct Entry {
    const FunctionDef& def;
    NodeIndex index;
  };

  // The graph must outlive it.
  explicit Functions(const GraphDef& graph) : graph_(graph) {}

  // Throws Error if there is none.
  const Entry& Find(const std::string& name);

  // The name of the function for an XlaCallModule node with these attrs. `place` tells the node from the file's others.
  // A module is read once, so that plans share its constants. Throws Error.
  std::string OfModule(const std::string& place, const AttrMap& attrs);

 private:
  const GraphDef& graph_;
  std::mutex mutex_;
  std::map<std::string, FunctionDef> translated_;
  std::map<std::string, Entry> entries_;
};

}  // namespace tfmini
