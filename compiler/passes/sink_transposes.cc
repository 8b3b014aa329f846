// A channels-first graph reaches the passes as channels-last convolutions and pools, each between two transposes.
// The ops from one such transpose to the next form a region, which is rewritten to work channels-last too.
#include <algorithm>
#include <numeric>

#include "compiler/passes/matching.h"
#include "compiler/passes/passes.h"
#include "core/tensors.h"
#include "registry/adapt/channel_order.h"

namespace tfmini {
namespace {

// A letter for each input, as in OpInfo::axes. Empty for an op that depends on the layout.
std::string RolesOf(const Node& node) {
  const std::string_view axes = node.op->axes;
  return axes.empty() || node.inputs.size() < axes.size()
             ? std::string()
             : std::string(node.inputs.size() - axes.size(), axes[0]).append(axes);
}

// The rank of the images that the node transposes in that direction, or 0.
int TransposedRank(const Graph& graph, const Node& node, bool to_channels_first) {
  const Tensor* order = node.op == op::kTranspose ? graph.ConstantAt(node.inputs[1]) : nullptr;
  if (order == nullptr || order->rank() != 1 || (order->size() != 4 && order->size() != 5)) return 0;
  const auto rank = static_cast<int>(order->size());
  return IntsFromTensor(*order) == ChannelOrder<int64_t>(rank, to_channels_first) ? rank : 0;
}

// Axes or rows for a channels-last image, from those for a channels-first one. Nothing if they are not valid.
Tensor Converted(const Tensor* value, char role, int rank) {
  if (value == nullptr || (role == 'r' && (value->rank() == 0 || value->dim(0) != rank))) return {};
  const std::vector<int64_t> places = ChannelOrder<int64_t>(rank, true);
  Tensor converted = value->Clone();
  const int64_t width = value->size() / rank;
  for (int64_t i = 0; i < value->size(); ++i) {
    const int64_t entry = IntAt(*value, i);
    if (role == 'r') {
      SetIntAt(converted, places[i / width] * width + i % width, entry);
    } else if (entry >= -rank && entry < rank) {
      SetIntAt(converted, i, places[NormalizeAxis(entry, rank)]);
    } else {
      return {};
    }
  }
  return converted;
}

class TransposeSinker {
 public:
  explicit TransposeSinker(Rewriter& rewriter)
      : rewriter_(rewriter), graph_(rewriter.graph()), members_(rewriter.size()) {}

  void Run() {
    const NodeId count = graph_.size();
    for (NodeId id = 0; id < count; ++id) Classify(id);
    ChargeForExits();
    for (NodeId id = 0; id < count; ++id) {
      if (members_[id].rank == 0 || members_[RegionOf(id)].saved < 0) continue;
      if (members_[id].roles.empty()) {
        members_[id].channels_last = graph_[id].inputs[0];
      } else {
        Rewrite(id);
      }
    }
  }

 private:
  struct Member {
    int rank = 0;              // Of the images; 0 for a node outside all regions.
    std::string roles;         // Empty for a transpose at which a region starts.
    bool gives_image = false;  // Otherwise its output is the same in either layout.
    NodeId parent = -1;        // Towards the member that stands for the region.
    int saved = 0;             // In that member: how many transposes fewer the rewritten region has.
    Edge channels_last;        // Its first output, once it is rewritten.
  };

  int RankOf(Edge edge) const { return graph_.FactOf(edge).rank(); }
  bool IsImage(Edge edge, char role = 'x') const {
    return (role == 'x' || role == 'b') && members_[edge.node].gives_image;
  }

  NodeId RegionOf(NodeId id) {
    NodeId root = id;
    while (members_[root].parent >= 0) root = members_[root].parent;
    while (id != root) id = std::exchange(members_[id].parent, root);
    return root;
  }

  bool Fits(Edge input, char role, int rank) const {
    if (IsImage(input, role)) return members_[input.node].rank == rank;
    if (role == 'x') return RankOf(input) == rank;
    if (role == 'b') return RankOf(input) >= 0 && RankOf(input) <= rank;
    if (role == 's') return RankOf(input) == 0;
    return role == '-' || Converted(graph_.ConstantAt(input), role, rank).has_value();
  }

  // Whether the axes that a reduction leaves have one order in both layouts.
  bool LeavesAxesInOrder(const Node& node, int rank) const {
    std::vector<int64_t> left = ChannelOrder<int64_t>(rank, true);
    for (const int64_t axis : IntsFromTensor(Converted(graph_.ConstantAt(node.inputs[1]), 'a', rank))) {
      std::erase(left, axis);
    }
    return std::ranges::is_sorted(left);
  }

  void Classify(NodeId id) {
    const Node& node = graph_[id];
    // With an input of unknown rank, the transpose is also a check that has to stay.
    if (const int rank = TransposedRank(graph_, node, true); rank != 0 && RankOf(node.inputs[0]) == rank) {
      members_[id] = {.rank = rank, .gives_image = true, .saved = 1};
      return;
    }
    if (std::ranges::none_of(node.inputs, [this](Edge input) { return IsImage(input); })) return;
    Member member{.roles = RolesOf(node), .saved = node.op == op::kTranspose ? 1 : 0};
    for (size_t i = 0; i < member.roles.size(); ++i) {
      if (IsImage(node.inputs[i], member.roles[i])) member.rank = members_[node.inputs[i].node].rank;
    }
    if (member.rank == 0 || (node.op == op::kTranspose && TransposedRank(graph_, node, false) != member.rank)) return;
    for (size_t i = 0; i < member.roles.size(); ++i) {
      if (!Fits(node.inputs[i], member.roles[i], member.rank)) return;
    }
    const bool drops_axes = node.op->Has(kReduces) && !node.attrs.Bool("keep_dims");
    if (drops_axes && !LeavesAxesInOrder(node, member.rank)) return;
    member.gives_image = !drops_axes && node.op != op::kTranspose && node.op != op::kShape;
    members_[id] = std::move(member);
    JoinRegionsOfInputs(id);
  }

  void JoinRegionsOfInputs(NodeId id) {
    Member& member = members_[id];
    for (size_t i = 0; i < member.roles.size(); ++i) {
      const Edge input = graph_[id].inputs[i];
      if (IsImage(input, member.roles[i])) {
        const NodeId region = RegionOf(input.node);
        if (region == id) continue;
        member.saved += members_[region].saved;
        members_[region].parent = id;
      } else if (NeedsTranspose(input, member.roles[i]) && graph_.ConstantAt(input) == nullptr) {
        --member.saved;
      }
    }
  }

  bool NeedsTranspose(Edge outsider, char role) const { return (role == 'x' || role == 'b') && RankOf(outsider) > 0; }

  // An image that is read outside its region has to be made channels-first there.
  void ChargeForExits() {
    std::set<Edge> exits(graph_.fetches.begin(), graph_.fetches.end());
    exits.insert(graph_.targets.begin(), graph_.targets.end());
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const std::string& roles = members_[id].roles;
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (IsImage(node.inputs[i]) && (roles.empty() || !IsImage(node.inputs[i], roles[i]))) {
          exits.insert(node.inputs[i]);
        }
      }
      exits.insert(node.after.begin(), node.after.end());
    }
    for (const Edge exit : exits) {
      if (IsImage(exit)) --members_[RegionOf(exit.node)].saved;
    }
  }

  // Adds a node whose further inputs are integer constants.
  Edge Add(const std::string& name, OpId op, Edge input, const std::vector<Tensor>& constants) {
    Node node{.name = fmt::format("{}/{}", name, op.name),
              .op = OpOf(op),
              .inputs = {input},
              .types = {graph_.TypeOf(input)}};
    node.attrs.Set("T", Attr::Type(node.types[0]));
    if (node.op == op::kGatherV2) node.attrs.Set("batch_dims", Attr::Int(0));
    for (const Tensor& value : constants) node.inputs.push_back(rewriter_.AddConst(node.name + "/axes", value));
    return rewriter_.Add(std::move(node));
  }

  static Tensor PermutationTensor(int rank, bool to_channels_first) {
    return Tensor::From({rank}, ChannelOrder<int64_t>(rank, to_channels_first));
  }

  // Input `i` of `node`, for channels-last images.
  Edge ConvertedInput(const Node& node, size_t i, const Member& member) {
    Edge input = node.inputs[i];
    const char role = member.roles[i];
    if (IsImage(input, role)) {
      const Member& source = members_[input.node];
      return {source.channels_last.node, source.channels_last.port + input.port};
    }
    if (role == 'a' || role == 'r') {
      return rewriter_.AddConst(node.name + "/axes", Converted(graph_.ConstantAt(input), role, member.rank));
    }
    if (!NeedsTranspose(input, role)) return input;
    for (int rank = RankOf(input); rank < member.rank; ++rank) {
      input = Add(node.name, op::kExpandDims, input, {Tensor::Scalar(int32_t{0})});
    }
    return Add(node.name, op::kTranspose, input, {PermutationTensor(member.rank, false)});
  }

  void Rewrite(NodeId id) {
    Member& member = members_[id];
    Node node = graph_[id];
    NodeSet replaced = {id};
    std::vector<Edge> read;  // An image that has been rewritten stands for the old one.
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Edge old = node.inputs[i];
      if (IsImage(old, member.roles[i]))
        members_[old.node].roles.empty() ? void(replaced.insert(old.node)) : read.push_back(old);
      node.inputs[i] = ConvertedInput(node, i, member);
    }
    if (node.op == op::kTranspose) node = IdentityNode(node.name, node.inputs[0], node.types[0]);
    read.insert(read.end(), node.inputs.begin(), node.inputs.end());
    node.after = rewriter_.ContextOf(replaced, read);
    const NodeId moved = rewriter_.Add(node).node;
    member.channels_last = {moved, 0};
    rewriter_.Redirect({id, Edge::kNodeItself}, {moved, Edge::kNodeItself});
    const Tensor order = PermutationTensor(member.rank, true);
    for (int32_t port = 0; port < std::ssize(node.types); ++port) {
      Edge output{moved, port};
      if (member.gives_image) output = Add(node.name, op::kTranspose, output, {order});
      if (node.op == op::kShape) output = Add(node.name, op::kGatherV2, output, {order, Tensor::Scalar(int32_t{0})});
      rewriter_.Redirect({id, port}, output);
    }
  }

  Rewriter& rewriter_;
  const Graph& graph_;
  std::vector<Member> members_;
};

}  // namespace

void SinkTransposes(Rewriter& rewriter) {
  for (NodeId id = 0; id < rewriter.size(); ++id) {
    if (TransposedRank(rewriter.graph(), rewriter[id], true) != 0) return TransposeSinker(rewriter).Run();
  }
}

}  // namespace tfmini
