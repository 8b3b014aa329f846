#include "runtime/inspect/freeze.h"

#include <algorithm>
#include <set>

#include "compiler/passes/passes.h"
#include "core/work.h"
#include "ir/frames.h"
#include "ir/infer.h"
#include "registry/ops/ids.h"
#include "runtime/model/model_impl.h"

namespace tfmini {
namespace {

constexpr int kProducer = 2129;  // TensorFlow 2.19's.

// Ops whose state comes from outside the run, and so cannot be written into a graph.
void RefuseState(const Node& node) {
  if (node.op == op::kVarHandleOp) {
    Fail(ErrorCode::kUnsupported, "{} cannot be frozen: the outputs write this variable, or it has no value",
         node.Label());
  }
  if (node.op->Has(kMakesTable)) {
    Fail(ErrorCode::kUnsupported, "{} cannot be frozen: a lookup table is filled when the model is loaded",
         node.Label());
  }
}

// TensorFlow lets a value into a loop only through an Enter.
void RequireWholeLoops(const Graph& graph) {
  const Frames frames(graph);
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const Edge input : graph[id].inputs) {
      if (graph[input.node].op != op::kFeed || frames.Of(id) == kRootFrame) continue;
      Fail(ErrorCode::kUnsupported, "input '{}' cannot be frozen: it lies inside a while loop", graph[input.node].name);
    }
  }
}

// TensorFlow takes [A-Za-z0-9.][A-Za-z0-9_.\-/>]* as a node's name.
std::string LegalName(std::string_view name) {
  const auto may_start = [](char c) {
    return (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '.';
  };
  std::string legal = !name.empty() && may_start(name[0]) ? "" : "n";
  for (const char c : name)
    legal += may_start(c) || std::string_view("_-/>").find(c) != std::string_view::npos ? c : '_';
  return legal;
}

// Writes a Graph out by names, so that each input and output is found under the name that the user gave.
class Writer {
 public:
  explicit Writer(const Graph& graph) : graph_(graph), names_(graph.size()) { result_.producer = kProducer; }

  // The first name of an input is its placeholder's.
  void NameFeed(NodeId feed, const std::string& name) { names_[feed] = Reserve(name); }

  // `ports` holds the output of each number that the node of this name must have; gaps repeat another.
  void NameOutputs(const std::string& name, const std::map<int32_t, Edge>& ports) {
    const NodeId node = ports.begin()->second.node;
    const auto is_in_place = [node](const auto& entry) { return entry.second == Edge{node, entry.first}; };
    if (std::ranges::all_of(ports, is_in_place) &&
        (names_[node] == name || (names_[node].empty() && graph_[node].name == name))) {
      if (names_[node].empty()) names_[node] = Reserve(name);
      return;
    }
    const int64_t count = int64_t{ports.rbegin()->first} + 1;
    if (std::cmp_greater(count, CurrentLimits().nodes)) {
      FailPastLimit(&Limits::nodes, fmt::format("the number of outputs of '{}', {},", name, count));
    }
    std::vector<Edge> edges(count, ports.begin()->second);
    for (const auto& [port, edge] : ports) edges[port] = edge;
    outputs_.emplace_back(Reserve(name), std::move(edges));
  }

  GraphDef Write() {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (names_[id].empty()) names_[id] = Unique(graph_[id].name);
    }
    for (NodeId id = 0; id < graph_.size(); ++id) WriteNode(graph_[id], names_[id]);
    for (const auto& [name, edges] : outputs_) WriteIdentity(name, edges);
    return std::move(result_);
  }

 private:
  std::string Reserve(const std::string& name) {
    if (LegalName(name) != name) Fail("'{}' cannot be frozen: TensorFlow does not allow that as a node's name", name);
    if (!taken_.insert(name).second)
      Fail("'{}' cannot be frozen: it would name both an input and another tensor", name);
    return name;
  }

  std::string Unique(const std::string& wanted) {
    const std::string base = LegalName(wanted);
    std::string name = base;
    while (!taken_.insert(name).second) name = fmt::format("{}_{}", base, ++serial_);
    return name;
  }

  std::string NameOf(Edge edge) const {
    return edge.port == 0 ? names_[edge.node] : fmt::format("{}:{}", names_[edge.node], edge.port);
  }

  void WriteIdentity(const std::string& name, const std::vector<Edge>& edges) {
    NodeDef def{.name = name, .op = edges.size() == 1 ? "Identity" : "IdentityN"};
    std::vector<DType> types;
    for (const Edge edge : edges) {
      def.inputs.push_back(NameOf(edge));
      types.push_back(graph_.TypeOf(edge));
    }
    def.attrs.Set("T", edges.size() == 1 ? Attr::Type(types[0]) : Attr::Types(types));
    result_.nodes.push_back(std::move(def));
  }

  // A file's control input names a whole node, so one branch of a Switch needs a node of its own.
  std::string ControlInput(Edge edge) {
    if (edge.port == Edge::kNodeItself || !IsSwitch(graph_[edge.node])) return "^" + names_[edge.node];
    const auto [entry, is_new] = pivots_.try_emplace(edge);
    if (is_new) WriteIdentity(entry->second = Unique(names_[edge.node] + "/pivot"), {edge});
    return "^" + entry->second;
  }

  void WriteNode(const Node& node, const std::string& name) {
    RefuseState(node);
    NodeDef def{.name = name, .op = std::string(node.op.name()), .attrs = node.attrs};
    if (node.op == op::kFeed) {
      if (node.types[0] == DType::kInvalid) Fail("input '{}' cannot be frozen: its type is unknown", name);
      def.op = "Placeholder";
      def.attrs.Set("dtype", Attr::Type(node.types[0]));
    } else if (node.is_const()) {
      def.attrs = {{"dtype", Attr::Type(node.types[0])}, {"value", Attr::OfTensor(StoredTensor::Of(node.value))}};
    }
    for (const Edge edge : node.inputs) def.inputs.push_back(NameOf(edge));
    std::set<std::string> controls;
    for (const Edge edge : node.after) controls.insert(ControlInput(edge));
    def.inputs.insert(def.inputs.end(), controls.begin(), controls.end());
    result_.nodes.push_back(std::move(def));
  }

  const Graph& graph_;
  std::vector<std::string> names_;
  std::set<std::string> taken_;
  std::vector<std::pair<std::string, std::vector<Edge>>> outputs_;
  std::map<Edge, std::string> pivots_;
  int serial_ = 0;
  GraphDef result_;
};

// A signature key is a node's whole name. An output that is fed apart from its node gets a node of its own.
TensorName AsWritten(const Model::Impl& model, const std::string& name) {
  return model.IsSignatureKey(name) ? TensorName{name, 0} : ParseTensorName(name);
}

// The feeds from `first` on become these constants.
void Fix(Graph& graph, size_t first, const NamedTensors& fixed) {
  for (const auto& [name, value] : fixed) {
    Node& feed = graph[graph.feeds[first]];
    const PartialShape shape = feed.attrs.GetShape("shape");
    try {
      if (!value.has_value() || value.on_device()) Fail("the value must lie on the host");
      if (!AreCompatible(shape, value.shape())) Fail("the value has shape {}", value.shape());
      feed = ConstNode(feed.name, feed.types[0] == DType::kInvalid ? value : value.As(feed.types[0]));
    } catch (...) {
      RethrowWithContext(fmt::format("input '{}' takes {} {}", name, feed.types[0], ToString(shape)));
    }
    graph.feeds.erase(graph.feeds.begin() + static_cast<ptrdiff_t>(first));
  }
}

void FoldSettledBranches(Rewriter& rewriter, const KernelTable& kernels) {
  do {
    InferFacts(rewriter.EditGraph());
    FoldScalars(rewriter, kernels);
    rewriter.Commit();
    FoldBranches(rewriter);
  } while (rewriter.Commit());
}

// Those that datasets are given, and all that they call.
void CopyFunctions(const GraphDef& source, GraphDef& frozen) {
  std::vector<const std::vector<NodeDef>*> open = {&frozen.nodes};
  const auto copy = [&](const std::string& name) {
    const auto found = source.functions.find(name);
    if (found != source.functions.end() && frozen.functions.insert(*found).second) open.push_back(&found->second.nodes);
  };
  while (!open.empty()) {
    const std::vector<NodeDef>& nodes = *open.back();
    open.pop_back();
    for (const NodeDef& node : nodes) {
      copy(node.op);
      for (const auto& [name, attr] : node.attrs) {
        for (const FunctionAttr& function : attr.functions) copy(function.name);
      }
    }
  }
}

}  // namespace

GraphDef FreezeModel(const Model::Impl& model, const std::vector<std::string>& inputs,
                     const std::vector<std::string>& outputs, const NamedTensors& fixed) {
  Notes notes(model.strict());
  Request request = model.FindAll(inputs, outputs, {});
  for (const auto& [name, value] : fixed) request.feeds.push_back(model.FindTensor(name, true));
  Graph graph = Lower(model, request, Unfed::kFeed, notes);
  Fix(graph, inputs.size(), fixed);
  Rewriter rewriter(graph);
  if (!fixed.empty()) FoldSettledBranches(rewriter, model.kernels());  // A branch for training may write variables.
  FreezeVariables(rewriter, model.initial_state(), {});
  rewriter.Commit();
  // A placeholder that only the folded branches read.
  const std::vector<int> uses = graph.CountUses();
  graph.feeds.erase(std::remove_if(graph.feeds.begin() + std::ssize(inputs), graph.feeds.end(),
                                   [&](NodeId feed) { return uses[feed] == 0; }),
                    graph.feeds.end());
  graph.Prune();
  RequireWholeLoops(graph);

  Writer writer(graph);
  std::map<std::string, std::map<int32_t, Edge>> named;
  for (size_t i = 0; i < graph.feeds.size(); ++i) {
    const std::string& own = graph[graph.feeds[i]].name;
    const std::string key = model.FeedName(own);
    const bool by_key = i >= inputs.size() ? key != own : model.IsSignatureKey(inputs[i]);
    const TensorName name = ParseTensorName(own);
    writer.NameFeed(graph.feeds[i], by_key           ? (i < inputs.size() ? inputs[i] : key)
                                    : name.port == 0 ? own
                                                     : fmt::format("{}_{}", name.node, name.port));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorName name = AsWritten(model, outputs[i]);
    named[std::string(name.node)][name.port] = graph.fetches[i];
  }
  for (const auto& [name, ports] : named) writer.NameOutputs(name, ports);
  GraphDef frozen = writer.Write();
  CopyFunctions(model.graph(), frozen);
  return frozen;
}

}  // namespace tfmini
