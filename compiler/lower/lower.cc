#include "compiler/lower/lower.h"

#include <algorithm>

#include "compiler/lower/functional.h"
#include "compiler/lower/instantiate.h"
#include "core/errors.h"
#include "registry/adapt/adapt.h"
#include "registry/adapt/references.h"
#include "registry/opdefs/check_node.h"
#include "registry/opdefs/op_table.h"
#include "runtime/model/model_impl.h"
#include "runtime/plugins/op_names.h"

namespace tfmini {
namespace {

Node FeedNode(std::string name, DType dtype, PartialShape shape) {
  return {
      .name = std::move(name), .op = kFeedOp, .attrs = {{"shape", Attr::OfShape(std::move(shape))}}, .types = {dtype}};
}

std::map<TensorRef, Edge> AddFeeds(const Model::Impl& model, const Request& request, Graph& graph) {
  std::map<TensorRef, Edge> given;
  for (const TensorRef feed : request.feeds) {
    const TensorInfo info = model.Declared(feed);
    const std::string& name = feed.port == 0 ? model.graph().nodes[feed.node].name : info.tensor;
    graph.feeds.push_back(graph.Add(FeedNode(name, info.dtype, info.shape)));
    if (!given.emplace(feed, Edge{graph.feeds.back(), 0}).second) Fail("'{}' is fed twice", info.tensor);
  }
  for (const auto& [tensor, value] : model.assets()) {
    if (!given.contains(tensor)) given[tensor] = graph.AddConst(model.graph().nodes[tensor.node].name, value);
  }
  return given;
}

void HandlePlaceholders(const Model::Impl& model, Unfed unfed, Graph& graph) {
  std::string missing;
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node& node = graph[id];
    if (node.op != "Placeholder" && node.op != "PlaceholderV2") continue;
    const TensorInfo info = model.Declared({.name = node.name, .op = node.op, .attrs = node.attrs}, 0);
    if (unfed != Unfed::kRefuse) {
      node = FeedNode(node.name, info.dtype, info.shape);
      graph.feeds.push_back(id);
    } else {
      missing += fmt::format("{}'{}' ({} {})", missing.empty() ? "" : ", ", model.FeedName(node.name), info.dtype,
                             ToString(info.shape));
    }
  }
  if (!missing.empty()) Fail("the run needs a value for {}; feed it, or a tensor computed from it", missing);
}

// It keeps the node's inputs as control inputs, so that they are looked at too.
void MakeStandIn(Node& node) {
  Node stand_in = FeedNode(node.name, DType::kInvalid, std::nullopt);
  stand_in.attrs.Set(kStandsForAttr, Attr::String(node.op));
  stand_in.after = std::move(node.after);
  stand_in.after.insert(stand_in.after.end(), node.inputs.begin(), node.inputs.end());
  node = std::move(stand_in);
}

void RequirePort(Graph& graph, Edge edge) {
  constexpr int32_t kMostStandInPorts = 4096;
  Node& source = graph[edge.node];
  if (edge.port >= std::ssize(source.types) && edge.port < kMostStandInPorts && source.attrs.Has(kStandsForAttr)) {
    source.types.resize(edge.port + 1);
  }
  if (edge.port >= std::ssize(source.types)) {
    Fail(ErrorCode::kInvalidModel, "output {} of {} does not exist, as it has {}", edge.port, source.Label(),
         source.types.size());
  }
}

// A tensor fed in place of an unknown op's output takes the type that its first reader wants.
void TypeFeedsOf(const Node& node, const std::vector<DType>& input_types, const OpRegistry& ops, Graph& graph) {
  for (size_t i = 0; i < input_types.size(); ++i) {
    Node& source = graph[node.inputs[i].node];
    if (input_types[i] != DType::kInvalid || source.op != kFeedOp) continue;
    source.types[node.inputs[i].port] = ArgTypes(ops.Find(node.op, node.attrs, input_types)->inputs, node.attrs).at(i);
  }
}

// Kernels trust the nodes that only passes write, so an OpDef from a file must not let them in.
void RefuseOurOwn(const Node& node) {
  const bool is_marked = node.op.starts_with('_') || node.op.find('+') != std::string::npos;
  if (node.op == kFeedOp || IsPluginOp(node.op) ||
      (is_marked && !BuiltInKernels().Find(node.op).empty() && ReadTableOp(node.op).empty())) {
    Fail(ErrorCode::kUnsupported, "this op is tfmini's own");
  }
  for (const auto& [name, value] : node.attrs) {
    if (name.starts_with('+')) Fail(ErrorCode::kUnsupported, "attr '{}' is tfmini's own", name);
  }
}

void CheckAll(Graph& graph, const OpRegistry& ops, Unfed unfed, Notes& notes) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node& node = graph[id];
    if (!node.types.empty()) continue;  // A feed, or a constant that is complete.
    try {
      for (const Edge input : node.inputs) {
        if (input.node < id) RequirePort(graph, input);
      }
      const std::vector<DType> input_types = graph.InputTypes(node);
      CheckNode(node, input_types, ops, notes);
      RefuseOurOwn(node);
      TypeFeedsOf(node, input_types, ops, graph);
    } catch (const std::exception& error) {
      if (unfed != Unfed::kStandIn) RethrowWithContext(node.Label());
      notes.Warn(node.op, node.name, fmt::format("it cannot run: {}", error.what()));
      MakeStandIn(node);
    }
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& merge = graph[id];
    for (const Edge input : merge.inputs) {
      if (input.node < id || graph.TypeOf(input) == merge.types[0]) continue;
      Fail(ErrorCode::kInvalidModel, "{}: the loop variable is {}, but '{}' gives {}", merge.Label(), merge.types[0],
           graph[input.node].name, graph.TypeOf(input));
    }
  }
  for (const Edge fetch : graph.fetches) RequirePort(graph, fetch);
}

}  // namespace

Graph Lower(const Model::Impl& model, const Request& request, Unfed unfed, Notes& notes, std::optional<Target> target) {
  Graph graph;
  const std::map<TensorRef, Edge> given = AddFeeds(model, request, graph);
  InstantiateGraph(model.graph(), model.index(), given, request.fetches, request.targets, graph);
  LowerFunctionalOps(graph, model.graph(), model.ops(), notes);
  graph.Prune();
  HandlePlaceholders(model, unfed, graph);
  CheckAll(graph, model.ops(), unfed, notes);
  const AdaptContext context{model.ops(), model.graph().producer, notes};
  AdaptReferences(graph, context);
  // A plug-in may replace an op as the file has it, or the one that it becomes.
  model.plugins().Claim(graph, model.ops(), target);
  AdaptGraph(graph, context);
  model.plugins().Claim(graph, model.ops(), target);
  if (target) model.plugins().RequireClaimed(graph, *target);
  for (NodeId id = 0; id < graph.size() && unfed == Unfed::kRefuse; ++id) {
    Node& node = graph[id];
    if (node.op != "PlaceholderWithDefault") continue;
    node.op = "Identity";
    node.attrs = {{"T", Attr::Type(node.types[0])}};
  }
  return graph;
}

}  // namespace tfmini
