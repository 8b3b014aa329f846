#include "ir/graph.h"

#include <algorithm>

#include "core/errors.h"
#include "core/work.h"

namespace tfmini {
namespace {

size_t PlaceOfPort(Edge edge) { return static_cast<size_t>(int64_t{edge.port} - Edge::kNodeItself); }

}  // namespace

std::string Node::Label() const { return NodeLabel(name, op.name()); }

Node ConstNode(std::string name, Tensor value) {
  const DType dtype = value.dtype();
  return {.name = std::move(name), .op = StructureOp(op::kConst), .types = {dtype}, .value = std::move(value)};
}

Node IdentityNode(std::string name, Edge input, DType dtype) {
  return {std::move(name), StructureOp(op::kIdentity), {input}, {}, {{"T", Attr::Type(dtype)}}, {dtype}};
}

bool IsLoopMerge(const Graph& graph, const Node& node) {
  return node.op == op::kMerge &&
         std::ranges::any_of(node.inputs, [&graph](Edge edge) { return IsNextIteration(graph[edge.node]); });
}

NodeId Graph::Add(Node node) {
  nodes_.push_back(std::make_unique<Node>(std::move(node)));
  return size() - 1;
}

Edge Graph::AddConst(std::string name, Tensor value, std::vector<Edge> after) {
  Node node = ConstNode(std::move(name), std::move(value));
  node.after = std::move(after);
  return {Add(std::move(node)), 0};
}

DType Graph::TypeOf(Edge edge) const {
  const std::vector<DType>& types = nodes_[edge.node]->types;
  return static_cast<size_t>(edge.port) < types.size() ? types[edge.port] : DType::kInvalid;
}

std::vector<DType> Graph::InputTypes(const Node& node) const {
  std::vector<DType> types;
  types.reserve(node.inputs.size());
  for (const Edge input : node.inputs) types.push_back(TypeOf(Resolve(input)));
  return types;
}

const Fact& Graph::FactOf(Edge edge) const {
  static const Fact nothing;
  edge = Resolve(edge);
  const std::vector<Fact>& facts = nodes_[edge.node]->facts;
  return static_cast<size_t>(edge.port) < facts.size() ? facts[edge.port] : nothing;
}

std::vector<const Fact*> Graph::InputFacts(const Node& node) const {
  std::vector<const Fact*> facts;
  facts.reserve(node.inputs.size());
  for (const Edge input : node.inputs) facts.push_back(&FactOf(input));
  return facts;
}

void Graph::ForgetFacts() {
  for (const std::unique_ptr<Node>& node : nodes_) node->facts = std::vector<Fact>();
  symbol_count_ = 0;
}

const Tensor* Graph::ConstantAt(Edge edge) const {
  constexpr int kLongestChain = 256;  // Keeps a pass linear on a graph that is one long chain.
  for (int hop = 0; hop < kLongestChain; ++hop) {
    const Node& node = *nodes_[Resolve(edge).node];
    if (node.is_const()) return &node.value;
    if (!ForwardsInput(node)) break;
    edge = node.inputs[0];
  }
  return nullptr;
}

void Graph::Redirect(Edge from, Edge to) {
  to = Resolve(to);
  if (to == from) return;
  redirections_.resize(nodes_.size());
  std::vector<Edge>& ports = redirections_[from.node];
  ports.resize(std::max(ports.size(), PlaceOfPort(from) + 1));
  ports[PlaceOfPort(from)] = to;
}

Edge Graph::Resolve(Edge edge) const {
  while (static_cast<size_t>(edge.node) < redirections_.size()) {
    const std::vector<Edge>& ports = redirections_[edge.node];
    if (PlaceOfPort(edge) >= ports.size() || ports[PlaceOfPort(edge)].node < 0) break;
    edge = ports[PlaceOfPort(edge)];
  }
  return edge;
}

// A depth-first post-order, so that a value is computed close to its first use.
std::vector<NodeId> Graph::NeededInOrder() const {
  // The search jumps about, which is far quicker in these two lists than among the nodes.
  struct Source {
    NodeId node;
    bool closes_loop;
  };
  std::vector<Source> sources;
  std::vector<size_t> starts = {0};
  for (const std::unique_ptr<Node>& node : nodes_) {
    const bool is_merge = node->op == op::kMerge || node->op == op::kRefMerge;
    for (const Edge input : node->inputs) {
      const NodeId source = Resolve(input).node;
      sources.push_back({source, is_merge && IsNextIteration(*nodes_[source])});
    }
    for (const Edge edge : node->after) sources.push_back({Resolve(edge).node, false});
    starts.push_back(sources.size());
  }

  enum class Mark : uint8_t { kNew, kOpen, kDone };
  std::vector<Mark> marks(nodes_.size(), Mark::kNew);
  std::vector<NodeId> order;
  std::vector<NodeId> roots = feeds;
  for (const Edge fetch : fetches) roots.push_back(Resolve(fetch).node);
  for (const Edge target : targets) roots.push_back(Resolve(target).node);
  std::vector<std::pair<NodeId, size_t>> stack;
  const auto open = [&](NodeId id) {
    marks[id] = Mark::kOpen;
    stack.emplace_back(id, starts[id]);
  };
  for (size_t r = 0; r < roots.size(); ++r) {
    if (marks[roots[r]] == Mark::kNew) open(roots[r]);
    while (!stack.empty()) {
      auto& [id, next] = stack.back();
      if (next == starts[id + 1]) {
        marks[id] = Mark::kDone;
        order.push_back(id);
        stack.pop_back();
        continue;
      }
      const auto [source, closes_loop] = sources[next++];
      if (closes_loop) {
        roots.push_back(source);
      } else if (marks[source] == Mark::kOpen) {
        Fail(ErrorCode::kInvalidModel, "{} depends on itself, by way of '{}', in a cycle that is no while loop",
             nodes_[source]->Label(), nodes_[id]->name);
      } else if (marks[source] == Mark::kNew) {
        open(source);
      }
    }
  }
  return order;
}

void Graph::ChangeEachEdge(FunctionRef<Edge(Edge)> change) {
  const auto change_all = [change](std::vector<Edge>& edges) { std::ranges::transform(edges, edges.begin(), change); };
  for (const std::unique_ptr<Node>& node : nodes_) {
    change_all(node->inputs);
    std::vector<Edge>& after = node->after;
    change_all(after);
    if (after.size() < 2) continue;
    std::sort(after.begin(), after.end());
    after.erase(std::unique(after.begin(), after.end()), after.end());
  }
  change_all(fetches);
  change_all(targets);
}

void Graph::Renumber(const std::vector<NodeId>& order) {
  std::vector<NodeId> renumbered(nodes_.size(), -1);
  std::vector<std::unique_ptr<Node>> kept;
  kept.reserve(order.size());
  for (const NodeId id : order) {
    renumbered[id] = static_cast<NodeId>(kept.size());
    kept.push_back(std::move(nodes_[id]));
  }
  nodes_ = std::move(kept);
  ChangeEachEdge([&](Edge edge) {
    edge = Resolve(edge);
    return Edge{renumbered[edge.node], edge.port};
  });
  redirections_.clear();
  for (NodeId& feed : feeds) feed = renumbered[feed];
}

void Graph::Prune() {
  CheckStop();  // Every pass comes by here.
  Renumber(NeededInOrder());
}

std::vector<int> Graph::CountUses() const {
  std::vector<int> uses(nodes_.size());
  const auto count = [&](const std::vector<Edge>& edges) {
    for (const Edge edge : edges) ++uses[Resolve(edge).node];
  };
  for (const std::unique_ptr<Node>& node : nodes_) {
    count(node->inputs);
    count(node->after);
  }
  count(fetches);
  count(targets);
  return uses;
}

}  // namespace tfmini
