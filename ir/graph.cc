#include "ir/graph.h"

#include <algorithm>

#include "core/errors.h"
#include "core/work.h"

namespace tfmini {
namespace {

size_t PlaceOfPort(Edge edge) { return static_cast<size_t>(int64_t{edge.port} - Edge::kNodeItself); }

bool IsMerge(std::string_view op) { return op == "Merge" || op == "RefMerge"; }

}  // namespace

std::string Node::Label() const { return NodeLabel(name, op); }

NodeId Graph::Add(Node node) {
  nodes_.push_back(std::make_unique<Node>(std::move(node)));
  return size() - 1;
}

Edge Graph::AddConst(std::string name, Tensor value, std::vector<Edge> after) {
  Node node;
  node.name = std::move(name);
  node.op = "Const";
  node.after = std::move(after);
  node.types = {value.dtype()};
  node.value = std::move(value);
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
  enum class Mark : uint8_t { kNew, kOpen, kDone };
  std::vector<Mark> marks(nodes_.size(), Mark::kNew);
  std::vector<NodeId> order;
  std::vector<NodeId> roots = feeds;
  for (const Edge fetch : fetches) roots.push_back(fetch.node);
  for (const Edge target : targets) roots.push_back(target.node);
  std::vector<std::pair<NodeId, size_t>> stack;
  for (size_t r = 0; r < roots.size(); ++r) {
    if (marks[roots[r]] != Mark::kNew) continue;
    marks[roots[r]] = Mark::kOpen;
    stack.emplace_back(roots[r], 0);
    while (!stack.empty()) {
      const auto [id, next] = stack.back();
      const Node& node = *nodes_[id];
      if (next == node.inputs.size() + node.after.size()) {
        marks[id] = Mark::kDone;
        order.push_back(id);
        stack.pop_back();
        continue;
      }
      ++stack.back().second;
      const bool is_data = next < node.inputs.size();
      const NodeId source = (is_data ? node.inputs[next] : node.after[next - node.inputs.size()]).node;
      if (is_data && IsMerge(node.op) && IsNextIteration(*nodes_[source])) {
        roots.push_back(source);
      } else if (marks[source] == Mark::kOpen) {
        Fail(ErrorCode::kInvalidModel, "{} depends on itself, by way of '{}', in a cycle that is no while loop",
             nodes_[source]->Label(), node.name);
      } else if (marks[source] == Mark::kNew) {
        marks[source] = Mark::kOpen;
        stack.emplace_back(source, 0);
      }
    }
  }
  return order;
}

void Graph::Prune() {
  CheckStop();  // Every pass comes by here.
  const auto for_each_edge = [this](const auto& change) {
    for (const std::unique_ptr<Node>& node : nodes_) {
      std::ranges::for_each(node->inputs, change);
      std::ranges::for_each(node->after, change);
    }
    std::ranges::for_each(fetches, change);
    std::ranges::for_each(targets, change);
  };
  if (!redirections_.empty()) for_each_edge([this](Edge& edge) { edge = Resolve(edge); });
  redirections_.clear();

  std::vector<NodeId> renumbered(nodes_.size(), -1);
  std::vector<std::unique_ptr<Node>> kept;
  for (const NodeId id : NeededInOrder()) {
    renumbered[id] = static_cast<NodeId>(kept.size());
    kept.push_back(std::move(nodes_[id]));
  }
  nodes_ = std::move(kept);
  for_each_edge([&renumbered](Edge& edge) { edge.node = renumbered[edge.node]; });
  for (NodeId& feed : feeds) feed = renumbered[feed];
  for (const std::unique_ptr<Node>& node : nodes_) {
    std::vector<Edge>& after = node->after;
    std::sort(after.begin(), after.end());
    after.erase(std::unique(after.begin(), after.end()), after.end());
  }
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
