#include "ir/rewriter.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/types.h"
#include "ir/body.h"
#include "ir/infer.h"

namespace tfmini {
namespace {

// More are gathered in one node, or each constant of a chain would inherit those of all before it.
constexpr size_t kMostControlInputs = 16;
// Of nodes that are looked through for one rewrite, which keeps a pass linear.
constexpr size_t kMostSeenThrough = 256;

// Nothing is lost if it does not run: its result is known, and it cannot fail.
bool IsShapeArithmetic(const Node& node) {
  return !node.stateful && !IsStructural(node) && !node.facts.empty() &&
         std::ranges::all_of(node.facts, &Fact::HasAllValues);
}

bool FitsInBody(const Tensor& constant) {
  constexpr int64_t kLongest = 16;
  return IsInteger(constant.dtype()) ? constant.rank() <= 1 && constant.size() <= kLongest
                                     : constant.dtype() == DType::kFloat32 && constant.rank() == 0;
}

}  // namespace

void Rewriter::FindReaders() {
  if (!readers_.empty()) return;
  uses_ = graph_.CountUses();
  readers_.resize(graph_.size());
  for (NodeId reader = 0; reader < graph_.size(); ++reader) {
    for (const Edge input : graph_[reader].inputs) readers_[graph_.Resolve(input).node].push_back(reader);
  }
}

const std::vector<NodeId>& Rewriter::ReadersOf(NodeId id) {
  static const std::vector<NodeId> none;
  FindReaders();
  return id < std::ssize(readers_) ? readers_[id] : none;
}

int Rewriter::UsesOf(NodeId id) {
  FindReaders();
  return id < std::ssize(uses_) ? uses_[id] : -1;
}

NodeId Rewriter::SoleReader(NodeId id) { return ReadersOf(id).size() == 1 && UsesOf(id) == 1 ? ReadersOf(id)[0] : -1; }

bool Rewriter::IsReadOnlyBy(NodeId id, const NodeSet& nodes) {
  return std::ssize(ReadersOf(id)) == UsesOf(id) &&
         std::ranges::all_of(ReadersOf(id), [&nodes](NodeId reader) { return nodes.contains(reader); });
}

bool Rewriter::IsClosed(const NodeSet& nodes) {
  return std::all_of(nodes.begin(), std::prev(nodes.end()), [&](NodeId id) { return IsReadOnlyBy(id, nodes); });
}

Edge Rewriter::Add(Node node) {
  node.facts.clear();
  const NodeId id = EditGraph().Add(std::move(node));
  UpdateFacts(id);
  return {id, 0};
}

std::vector<Edge> Rewriter::ContextOf(const NodeSet& nodes, const std::vector<Edge>& inputs) const {
  std::set<Edge> seen;
  const auto walk = [&](std::vector<Edge> edges, const auto& looks_through) {
    while (!edges.empty()) {
      const Edge edge = graph_.Resolve(edges.back());
      edges.pop_back();
      if (!seen.insert(edge).second || !looks_through(edge)) continue;
      edges.insert(edges.end(), graph_[edge.node].inputs.begin(), graph_[edge.node].inputs.end());
    }
  };
  walk(inputs, [&](Edge edge) { return edge.node >= committed_ && seen.size() < inputs.size() + kMostSeenThrough; });
  const std::set<Edge> read = seen;

  std::set<Edge> context;
  const auto take_over = [&](const Node& node) {
    for (const Edge edge : node.after) context.insert(graph_.Resolve(edge));
  };
  size_t seen_through = 0;
  for (const NodeId id : nodes) {
    take_over(graph_[id]);
    walk(graph_[id].inputs, [&](Edge edge) {
      const Node& source = graph_[edge.node];
      if (nodes.contains(edge.node)) return false;
      const bool dissolves = source.is_const() || (IsShapeArithmetic(source) && ++seen_through < kMostSeenThrough);
      dissolves ? take_over(source) : void(context.insert(edge));
      return dissolves;
    });
  }
  std::erase_if(context, [&](Edge edge) { return nodes.contains(edge.node) || read.contains(edge); });
  return {context.begin(), context.end()};
}

void Rewriter::Replace(NodeId root, Node replacement, NodeSet others) {
  others.insert(root);
  replacement.after = ContextOf(others, replacement.inputs);
  if (replacement.name.empty()) replacement.name = graph_[*others.begin()].name;
  replacement.absorbed.clear();
  for (const NodeId id : others) {
    const Node& node = graph_[id];
    if (node.name != replacement.name) replacement.absorbed.push_back(node.name);
    replacement.absorbed.insert(replacement.absorbed.end(), node.absorbed.begin(), node.absorbed.end());
  }
  Node& place = Edit(root);
  if (replacement.types.empty()) replacement.types = place.types;
  replacement.facts = std::move(place.facts);
  replacement.facts.resize(std::min(replacement.facts.size(), replacement.types.size()));
  place = std::move(replacement);
}

void Rewriter::Forward(NodeId root, Edge value, NodeSet others) {
  Replace(root, IdentityNode(graph_[root].name, value, graph_.TypeOf(value)), std::move(others));
}

void Rewriter::Fuse(const NodeSet& nodes, Node fused) {
  Body body;
  std::map<NodeId, NodeId> places;
  const auto inside = [&](Edge edge) -> Edge {
    if (nodes.contains(edge.node)) return {places[edge.node], edge.port};
    const auto index = static_cast<int32_t>(std::ranges::find(fused.inputs, edge) - fused.inputs.begin());
    if (index < std::ssize(fused.inputs)) return {kOuterInput, index};
    const Tensor* constant = graph_.ConstantAt(edge);
    if (constant != nullptr && FitsInBody(*constant)) return body.Add(ConstNode("", *constant));
    fused.inputs.push_back(edge);
    return {kOuterInput, index};
  };
  for (const NodeId id : nodes) {
    const Node& node = graph_[id];
    Node part = {.name = node.name,
                 .op = node.op,
                 .attrs = node.attrs,
                 .types = node.types,
                 .params = node.params,
                 .body = node.body};
    for (const Edge input : node.inputs) part.inputs.push_back(inside(input));
    places[id] = body.Add(std::move(part)).node;
  }
  const NodeId root = *nodes.rbegin();
  for (int32_t port = 0; port < std::ssize(graph_[root].types); ++port) body.results.push_back({places[root], port});
  fused.body = std::make_shared<const Body>(std::move(body));
  Replace(root, std::move(fused), nodes);
}

void Rewriter::ReplaceOutputs(NodeId root, std::vector<Node> replacements) {
  for (int32_t port = 0; port < std::ssize(replacements); ++port) {
    Node& replacement = replacements[port];
    replacement.after = ContextOf({root}, replacement.inputs);
    if (replacement.after.size() > kMostControlInputs) {
      const Edge ready = Add(
          {.name = replacement.name + "/ready", .op = StructureOp(op::kNoOp), .after = std::move(replacement.after)});
      replacement.after = {{ready.node, Edge::kNodeItself}};
    }
    const Edge value = Add(std::move(replacement));
    Redirect({root, port}, value);
    if (port == 0) Redirect({root, Edge::kNodeItself}, value);
  }
}

void Rewriter::Redirect(Edge from, Edge to) { EditGraph().Redirect(from, to); }

Node& Rewriter::Edit(NodeId id) { return EditGraph()[id]; }

Graph& Rewriter::EditGraph() {
  is_changed_ = true;
  return graph_;
}

bool Rewriter::UpdateFacts(NodeId id) { return tfmini::UpdateFacts(graph_, id); }

bool Rewriter::Commit() {
  if (!std::exchange(is_changed_, false)) return false;
  graph_.Prune();
  committed_ = graph_.size();
  readers_.clear();
  uses_.clear();
  return true;
}

}  // namespace tfmini
