#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "tf_c_api/op_defs.h"
#include "tfmini/model.h"

struct TF_Operation {
  TF_Graph* graph = nullptr;
  size_t index = 0;
  tfmini::c_api::pb::NodeDef def;
  const tfmini::c_api::pb::OpDef* op = nullptr;
  tfmini::c_api::Attrs attrs;
  tfmini::c_api::Types output_types;  // 0 where the node has the op's form of another release.
  std::vector<TF_Output> inputs;
  std::vector<TF_Operation*> control_inputs;

  // These grow later, under the graph's mutex.
  std::vector<TF_Input> consumers;
  std::vector<TF_Operation*> control_outputs;
  std::map<int, tfmini::PartialShape> shapes;  // Those that have been asked for or set.
};

// Operations are only ever added. The functions need the mutex to be held.
struct TF_Graph {
  using Operations = std::vector<std::unique_ptr<TF_Operation>>;
  static constexpr int kNewestProducer = 2129;

  // A function, an op that came with a model, or a built-in one. Throws TF_NOT_FOUND.
  const tfmini::c_api::pb::OpDef& OpDefOf(const std::string& op) const;
  TF_Operation* Find(std::string_view name) const;
  // Their names are new, and their inputs set.
  void Add(Operations more);
  // A GraphDef of the operations from `first` on.
  std::string Serialize(size_t first = 0) const;
  // Throws unless it is an output of this graph.
  void Require(TF_Output output) const;

  std::mutex mutex;
  std::atomic<int> references = 1;  // The program's, and its sessions'.
  Operations operations;
  std::unordered_map<std::string_view, TF_Operation*> by_name;
  tfmini::c_api::pb::GraphDef rest;  // All but the nodes.
  std::map<std::string, tfmini::c_api::pb::OpDef> own_ops;
  std::vector<std::string> own_texts;                 // The string constants that the program itself has built.
  std::optional<tfmini::Model> for_shapes;            // Of all operations, once it is needed.
  std::atomic<const char*> refused_change = nullptr;  // An unimplemented function that has no status to fail by.
};

namespace tfmini::c_api {

// As a NodeDef has it, or with `always_index` as tfmini cannot take it for a signature's key.
std::string NameOf(TF_Output output, bool always_index = false);

// As TF_GraphImportGraphDef without options. The graph's mutex must be held.
void Import(TF_Graph& graph, pb::GraphDef def);

}  // namespace tfmini::c_api
