// What an adaptation works with.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "registry/adapt/adapt.h"

namespace tfmini {

class Rewrite;

struct Adaptation {
  std::function<void(Rewrite&)> apply;
  // The ops that every node becomes. Empty where the op stays; `apply` then notes what it changes.
  std::vector<std::string_view> targets;
};

// By op.
using Adaptations = std::map<std::string, Adaptation, std::less<>>;

// What the rewrites of one graph share.
struct RewriteScope {
  Graph& graph;
  const AdaptContext& context;
  const Adaptations& table;
  // The last parts of the names made so far, and the names in use that contain one.
  std::unordered_set<std::string> last_parts;
  std::unordered_set<std::string> names;
};

// The rewriting of one node. The node ends up as whatever computes its first output, so that its name and its readers
// stay. What it turns into is adapted in turn, at once.
class Rewrite {
 public:
  // `anchor` is a node that runs whenever this one does, in the same loop; -1 outside loops.
  Rewrite(RewriteScope& scope, NodeId id, NodeId anchor);

  // Applies the op's adaptation, if it has one.
  void Run();

  Graph& graph() { return scope_.graph; }
  Node& node() { return graph()[id_]; }
  std::string op() { return std::string(node().op.name()); }
  AttrMap& attrs() { return node().attrs; }
  Edge input(size_t index) { return graph().Resolve(node().inputs.at(index)); }
  std::vector<Edge> inputs(size_t first, size_t last);

  Edge Const(Tensor value);
  // An int32 scalar or vector.
  Edge Int(int32_t value);
  Edge Ints(const std::vector<int32_t>& values);
  // A scalar of the type of `like`.
  Edge Scalar(Edge like, double value);

  // Adds a node and gives its first output. Attrs that the op lacks are dropped, and missing ones are completed.
  Edge Add(const std::string& op, std::vector<Edge> inputs, AttrMap attrs = {});
  // The value itself if it has the type.
  Edge Cast(Edge value, DType dtype);
  Edge Flattened(Edge value) { return Add("Reshape", {value, Ints({-1})}); }

  // Changes the node, with attrs as for Add.
  void Become(const std::string& op, std::vector<Edge> inputs, AttrMap attrs = {});
  // Changes the op alone.
  void Rename(const std::string& op) { Become(op, node().inputs, attrs()); }
  // Makes the node compute `result` and nothing else.
  void Finish(Edge result);
  // Makes the readers of one of the node's further outputs read `to`.
  void MoveOutput(int port, Edge to) { graph().Redirect({id_, port}, to); }
  // The same for all outputs but the first, to those of the node that was added for `first`.
  void MoveFurtherOutputs(Edge first);

  // Records what was done, under the name and the op that the graph's own node had.
  void Note(std::string_view text) { scope_.context.notes.Adapted(origin_op_, graph()[origin_].name, text); }

 private:
  std::string FreshName(std::string_view last_part);

  RewriteScope& scope_;
  NodeId id_;
  NodeId anchor_;
  NodeId origin_;
  std::string origin_op_;
  NodeId first_added_;
};

// Adds a node in the op's current form, checked and completed like any other. Its inputs must have been checked.
NodeId AddCheckedNode(Graph& graph, const OpRegistry& ops, std::string name, std::string_view op,
                      std::vector<Edge> inputs, AttrMap attrs = {}, std::vector<Edge> after = {});

// Inference-mode batch normalisation of any floating type.
struct BatchNormInputs {
  Edge x, scale, offset, mean, variance;
};
Edge AddBatchNorm(Rewrite& r, const BatchNormInputs& inputs, float epsilon, const std::string& data_format);

// Each file of adaptations adds its rows.
void AddRetiredOps(Adaptations& table);
void AddCompositeOps(Adaptations& table);
void AddChangedSignatures(Adaptations& table);
void AddLayouts(Adaptations& table);
void AddFusedOps(Adaptations& table);
void AddStringHandles(Adaptations& table);

// Whether the op makes a handle that is a string, and that adaptation turns into a resource.
bool MakesStringHandle(std::string_view op);

}  // namespace tfmini
