// What an adaptation works with.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "registry/adapt.h"

namespace tfmini {

// Gives out node names that a graph does not have yet.
class FreshNames {
 public:
  explicit FreshNames(const Graph& graph) : graph_(graph) {}
  std::string Like(const std::string& wanted);

 private:
  const Graph& graph_;
  std::unordered_set<std::string> taken_;  // Filled on first use, since most graphs need no new name.
};

// The rewriting of one node. New nodes lie in the node's loop and branch, and are adapted in their turn.
// The node itself becomes whatever computes its first output, so that its name and its readers stay.
class Rewrite {
 public:
  Rewrite(Graph& graph, const AdaptContext& context, FreshNames& names, NodeId id)
      : graph_(graph), context_(context), names_(names), id_(id), original_op_(graph[id].op) {}

  Graph& graph() { return graph_; }
  Node& node() { return graph_[id_]; }
  AttrMap& attrs() { return node().attrs; }
  Edge input(size_t index) { return node().inputs.at(index); }
  int producer() const { return context_.producer; }

  Edge Const(Tensor value);
  // An int32 scalar or vector.
  Edge Int(int32_t value);
  Edge Ints(const std::vector<int32_t>& values);
  // A scalar of any numeric type.
  Edge Scalar(DType dtype, float value);

  // Adds a node and gives its first output. Attrs that the op lacks are dropped, and missing ones are completed.
  Edge Add(const std::string& op, std::vector<Edge> inputs, AttrMap attrs = {});
  // Changes the node, with attrs as for Add.
  void Become(const std::string& op, std::vector<Edge> inputs, AttrMap attrs = {});
  // Changes the op alone.
  void Rename(const std::string& op) { Become(op, node().inputs, attrs()); }
  // Makes the readers of a further output of the node read `to`.
  void MoveOutput(int port, Edge to) { graph_.Redirect({id_, port}, to); }
  // The same for all outputs but the first, to those of the node of `source`.
  void MoveFurtherOutputs(Edge source);

  // Records what was done, under the op that the node had.
  void Note(std::string_view text) { context_.notes.Adapted(original_op_, node().name, text); }

 private:
  Graph& graph_;
  const AdaptContext& context_;
  FreshNames& names_;
  NodeId id_;
  std::string original_op_;
};

struct Adaptation {
  std::function<void(Rewrite&)> apply;
  // The ops that it leaves in the node's place. Empty if the op stays, and only some nodes change.
  std::vector<std::string_view> targets;
};

// By op. Several may apply to one op, in the order in which they were added.
using Adaptations = std::multimap<std::string, Adaptation, std::less<>>;

void AddRenames(Adaptations& table);

}  // namespace tfmini
