#include "compiler/lower/lower.h"

#include <algorithm>

#include "compiler/lower/inline.h"
#include "compiler/lower/xla_ops.h"
#include "core/errors.h"
#include "registry/adapt/adapt.h"
#include "registry/adapt/references.h"
#include "registry/opdefs/check_node.h"

namespace tfmini {
namespace {

void HandlePlaceholders(const Source& source, Unfed unfed, Graph& graph) {
  std::string missing;
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node& node = graph[id];
    if (node.op != op::kPlaceholder && node.op != op::kPlaceholderV2) continue;
    const TensorInfo info =
        source.Declared({.name = node.name, .op = std::string(node.op.name()), .attrs = node.attrs}, 0);
    if (unfed != Unfed::kRefuse) {
      node = FeedNode(node.name, info.dtype, info.shape);
      graph.feeds.push_back(id);
    } else {
      missing += fmt::format("{}'{}' ({} {})", missing.empty() ? "" : ", ", source.FeedName(node.name), info.dtype,
                             ToString(info.shape));
    }
  }
  if (!missing.empty()) Fail("the run needs a value for {}; feed it, or a tensor computed from it", missing);
}

// It keeps the node's inputs as control inputs, so that they are looked at too.
void MakeStandIn(Node& node) {
  Node stand_in = FeedNode(node.name, DType::kInvalid, std::nullopt);
  stand_in.params = std::make_shared<const StandIn>(node.op.name());
  stand_in.after = std::move(node.after);
  stand_in.after.insert(stand_in.after.end(), node.inputs.begin(), node.inputs.end());
  node = std::move(stand_in);
}

void RequirePort(Graph& graph, Edge edge) {
  constexpr int32_t kMostStandInPorts = 4096;
  Node& source = graph[edge.node];
  if (edge.port >= std::ssize(source.types) && edge.port < kMostStandInPorts && source.As<StandIn>() != nullptr) {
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
    if (input_types[i] != DType::kInvalid || source.op != op::kFeed) continue;
    source.types[node.inputs[i].port] =
        ArgTypes(ops.Find(node.op.name(), node.attrs, input_types)->inputs, node.attrs).at(i);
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
      TypeFeedsOf(node, input_types, ops, graph);
    } catch (const std::exception& error) {
      if (unfed != Unfed::kStandIn) RethrowWithContext(node.Label());
      notes.Warn(node.op.name(), node.name, fmt::format("it cannot run: {}", error.what()));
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

// Only checking tells the type of a tensor inside a function.
std::map<TensorRef, DType> TypesOfInnerFeeds(const Source& source, const Request& request) {
  Request inner;
  std::ranges::copy_if(request.feeds, std::back_inserter(inner.fetches),
                       [](const TensorRef& feed) { return !feed.inner.empty(); });
  if (inner.fetches.empty()) return {};
  Notes unheard;
  Graph graph = Inlined(source, inner, unheard);
  HandlePlaceholders(source, Unfed::kStandIn, graph);
  CheckAll(graph, source.ops(), Unfed::kStandIn, unheard);
  std::map<TensorRef, DType> types;
  for (size_t i = 0; i < inner.fetches.size(); ++i) types[inner.fetches[i]] = graph.TypeOf(graph.fetches[i]);
  return types;
}

Graph Canonical(Graph graph, const Source& source, Unfed unfed, Notes& notes, std::optional<Target> target) {
  HandlePlaceholders(source, unfed, graph);
  CheckAll(graph, source.ops(), unfed, notes);
  const AdaptContext context{source.ops(), source.graph().producer, notes};
  AdaptReferences(graph, context);
  // A plug-in may replace an op as the file has it, or the one that it becomes.
  source.plugins().Claim(graph, source.ops(), target);
  AdaptGraph(graph, context);
  if (LowerXlaOps(graph, source, notes)) AdaptGraph(graph, context);
  source.plugins().Claim(graph, source.ops(), target);
  if (target) source.plugins().RequireClaimed(graph, *target);
  if (unfed == Unfed::kRefuse) TakeDefaults(graph);
  return graph;
}

}  // namespace

void TakeDefaults(Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node& node = graph[id];
    if (node.op != op::kPlaceholderWithDefault) continue;
    node.op = StructureOp(op::kIdentity);
    node.attrs = {{"T", Attr::Type(node.types[0])}};
  }
}

Graph Lower(const Source& source, const Request& request, Unfed unfed, Notes& notes, std::optional<Target> target) {
  return Canonical(Inlined(source, request, notes, TypesOfInnerFeeds(source, request)), source, unfed, notes, target);
}

Graph LowerFunction(const Source& source, const FunctionAttr& callee, const std::vector<DType>& types, Notes& notes) {
  return Canonical(InlinedCall(source, callee, types, notes), source, Unfed::kRefuse, notes, Target::kCpu);
}

}  // namespace tfmini
