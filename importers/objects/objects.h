#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "importers/import.h"
#include "tfmini_model.pb.h"

namespace tfmini {

// The saved objects by their numbers, and the graph's tensors that stand for them.
class Objects {
 public:
  using Trace = pb::SavedObjectGraph::Trace;
  static constexpr int kRoot = 0;

  // Both must outlive it.
  Objects(const pb::MetaGraphDef& meta, const GraphDef& graph);

  // These throw Error if there is none.
  const pb::SavedObject& operator[](int id) const;
  const Trace& TraceOf(const std::string& function) const;

  // -1 if there is none.
  int Child(int id, std::string_view name) const;
  // The graph's functions that a Python function was traced to. None for any other object, or for -1.
  std::vector<std::string> TracesOf(int id) const;

  // By object: the tensors that the graph passes for it, to its functions and to its restore.
  std::map<int, std::set<std::string>> FindTensors() const;

 private:
  int OwnerOfKey(std::string_view key) const;
  void FindRestored(const NodeDef& call, const FunctionDef& restore,
                    std::map<int, std::set<std::string>>& tensors) const;

  const pb::MetaGraphDef& meta_;
  const GraphDef& graph_;
  std::map<std::string_view, const Trace*> traces_;
  std::map<std::pair<int, std::string_view>, int> children_;
};

// The function that a call node names. Else null.
const FunctionDef* CalleeOf(const NodeDef& node, const GraphDef& graph);

}  // namespace tfmini
