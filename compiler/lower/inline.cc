#include "compiler/lower/inline.h"

#include <unordered_map>

#include "compiler/lower/functional.h"
#include "compiler/lower/instantiate.h"
#include "core/errors.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"

namespace tfmini {
namespace {

std::map<TensorRef, Edge> AddFeeds(const Source& source, const Request& request,
                                   const std::map<TensorRef, DType>& inner_types, Graph& graph) {
  std::map<TensorRef, Edge> given;
  for (const TensorRef& feed : request.feeds) {
    const TensorInfo info = source.Declared(feed);
    const auto inner = inner_types.find(feed);
    const std::string name(feed.port == 0 ? ParseTensorName(info.tensor).node : info.tensor);
    graph.feeds.push_back(graph.Add(FeedNode(name, inner != inner_types.end() ? inner->second : info.dtype,
                                             request.any_shapes ? std::nullopt : info.shape)));
    if (!given.emplace(feed, Edge{graph.feeds.back(), 0}).second) Fail("'{}' is fed twice", info.tensor);
  }
  for (const auto& [tensor, value] : source.assets()) {
    if (!given.contains(tensor)) given[tensor] = graph.AddConst(source.graph().nodes[tensor.node].name, value);
  }
  return given;
}

std::set<std::string> InnerNames(const Request& request) {
  std::set<std::string> names;
  for (const auto* list : {&request.feeds, &request.fetches, &request.targets}) {
    for (const TensorRef& tensor : *list) {
      if (!tensor.inner.empty()) names.insert(tensor.inner);
    }
  }
  return names;
}

// The nodes that inlining has added, by name.
class InnerNodes {
 public:
  InnerNodes(const Graph& graph, NodeId first) : graph_(graph) {
    for (NodeId id = first; id < graph.size(); ++id) {
      const auto [entry, is_new] = ids_.emplace(graph[id].name, id);
      if (!is_new && IsGlue(graph[entry->second])) entry->second = id;
    }
  }

  Edge Find(const TensorRef& tensor) const {
    if (const auto found = ids_.find(tensor.inner); found != ids_.end()) return {found->second, tensor.port};
    std::vector<std::string_view> known;
    for (const auto& [name, id] : ids_) {
      if (!IsGlue(graph_[id])) known.push_back(name);
    }
    const std::string hint = SuggestNames(tensor.inner, known);
    Fail(ErrorCode::kNotFound, "the model has no tensor '{}'{}", tensor.inner,
         hint.empty() ? "; Model::tensors lists them" : hint);
  }

 private:
  const Graph& graph_;
  std::unordered_map<std::string_view, NodeId> ids_;
};

// A node that is fed no longer runs for its effects' sake. In a branch or a loop, the feed is live only where it was.
void FeedInside(Edge tensor, NodeId feed, Edge guard, Graph& graph) {
  Edge value = {feed, 0};
  if (guard.node >= 0) {
    const DType dtype = graph.TypeOf(value);
    if (dtype == DType::kInvalid) {
      Fail(ErrorCode::kUnsupported,
           "'{}' lies in a branch or a loop, so feeding it needs its op's OpDef (LoadOptions::op_lists)",
           graph[feed].name);
    }
    Node guarded = IdentityNode(graph[feed].name + "/fed", value, dtype);
    guarded.after = {guard};
    value.node = graph.Add(std::move(guarded));
  }
  graph.Redirect(tensor, value);
  graph.Redirect({tensor.node, Edge::kNodeItself}, value);
}

}  // namespace

Node FeedNode(std::string name, DType dtype, PartialShape shape) {
  return {.name = std::move(name),
          .op = StructureOp(op::kFeed),
          .attrs = {{"shape", Attr::OfShape(std::move(shape))}},
          .types = {dtype}};
}

Graph Inlined(const Source& source, const Request& request, Notes& notes,
              const std::map<TensorRef, DType>& inner_types) {
  Graph graph;
  const std::map<TensorRef, Edge> given = AddFeeds(source, request, inner_types, graph);
  InstantiateGraph(source.graph(), source.index(), given, request.fetches, request.targets, graph);
  const NodeId first_inner = graph.size();
  const std::set<std::string> wanted = InnerNames(request);
  const std::vector<Edge> guards = LowerFunctionalOps(graph, source, wanted, notes);
  if (!wanted.empty()) {
    const InnerNodes inner(graph, first_inner);
    const auto bind = [&inner](const std::vector<TensorRef>& tensors, std::vector<Edge>& edges) {
      for (size_t i = 0; i < tensors.size(); ++i) {
        if (!tensors[i].inner.empty()) edges[i] = inner.Find(tensors[i]);
      }
    };
    bind(request.fetches, graph.fetches);
    bind(request.targets, graph.targets);
    for (const auto& [tensor, feed] : given) {
      if (tensor.inner.empty()) continue;
      const Edge edge = inner.Find(tensor);
      FeedInside(edge, feed.node, guards[edge.node], graph);
    }
  }
  graph.Prune();
  return graph;
}

Graph InlinedCall(const Source& source, const FunctionAttr& callee, const std::vector<DType>& types, Notes& notes) {
  const OpDef& signature = source.functions().Find(callee.name).def.signature;
  Graph graph;
  Node call{.name = callee.name, .op = OpOf(op::kStatefulPartitionedCall)};
  for (const DType dtype : types) {
    graph.feeds.push_back(graph.Add(FeedNode(fmt::format("argument_{}", graph.size()), dtype, std::nullopt)));
    call.inputs.push_back({graph.feeds.back(), 0});
  }
  const std::vector<DType> results =
      ArgTypes(signature.outputs, WithDefaults(callee.attrs ? *callee.attrs : AttrMap(), signature));
  call.attrs = {{"Tin", Attr::Types(types)}, {"Tout", Attr::Types(results)}, {"f", Attr::Function(callee)}};
  const NodeId id = graph.Add(std::move(call));
  for (int32_t port = 0; port < std::ssize(results); ++port) graph.fetches.push_back({id, port});
  graph.targets.push_back({id, Edge::kNodeItself});
  LowerFunctionalOps(graph, source, {}, notes);
  graph.Prune();
  return graph;
}

}  // namespace tfmini
