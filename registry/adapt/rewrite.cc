#include "registry/adapt/rewrite.h"

#include "core/errors.h"
#include "registry/opdefs/check_node.h"
#include "registry/ops/op_records.h"

namespace tfmini {

NodeId AddCheckedNode(Graph& graph, const OpRegistry& ops, std::string name, std::string_view op,
                      std::vector<Edge> inputs, AttrMap attrs, std::vector<Edge> after) {
  Node node{std::move(name), OpNamed(op), std::move(inputs), std::move(after), std::move(attrs)};
  CheckOwnNode(node, graph.InputTypes(node), ops);
  return graph.Add(std::move(node));
}

Rewrite::Rewrite(RewriteScope& scope, NodeId id, NodeId anchor)
    : scope_(scope),
      id_(id),
      anchor_(anchor),
      origin_(id),
      origin_op_(node().op.name()),
      first_added_(graph().size()) {}

void Rewrite::Run() {
  if (const auto found = scope_.table.find(node().op.name()); found != scope_.table.end()) found->second.apply(*this);
}

std::string Rewrite::FreshName(std::string_view last_part) {
  // Only the names that contain the last part can clash.
  if (scope_.last_parts.emplace(last_part).second) {
    for (NodeId id = 0; id < graph().size(); ++id) {
      const std::string_view name = graph()[id].name;
      if (name.find(last_part) != std::string_view::npos) scope_.names.emplace(name);
    }
  }
  const std::string wanted = fmt::format("{}/{}", graph()[origin_].name, last_part);
  std::string name = wanted;
  for (int copy = 1; !scope_.names.insert(name).second; ++copy) name = fmt::format("{}_{}", wanted, copy);
  return name;
}

std::vector<Edge> Rewrite::inputs(size_t first, size_t last) {
  std::vector<Edge> edges;
  for (size_t index = first; index < last; ++index) edges.push_back(input(index));
  return edges;
}

Edge Rewrite::Const(Tensor value) {
  std::vector<Edge> after;
  if (anchor_ >= 0) after.push_back({anchor_, Edge::kNodeItself});
  return graph().AddConst(FreshName("Const"), std::move(value), std::move(after));
}

Edge Rewrite::Int(int32_t value) { return Const(Tensor::Scalar(value)); }

Edge Rewrite::Ints(const std::vector<int32_t>& values) { return Const(Tensor::From({std::ssize(values)}, values)); }

Edge Rewrite::Scalar(Edge like, double value) { return Const(Tensor::Scalar(value).As(graph().TypeOf(like))); }

Edge Rewrite::Add(const std::string& op, std::vector<Edge> inputs, AttrMap attrs) {
  Rewrite added = *this;
  added.id_ =
      AddCheckedNode(graph(), scope_.context.ops, FreshName(op), op, std::move(inputs), std::move(attrs), node().after);
  added.first_added_ = graph().size();
  added.Run();
  return {added.id_, 0};
}

Edge Rewrite::Cast(Edge value, DType dtype) {
  return graph().TypeOf(value) == dtype ? value : Add("Cast", {value}, {{"DstT", Attr::Type(dtype)}});
}

void Rewrite::Become(const std::string& op, std::vector<Edge> inputs, AttrMap attrs) {
  Node& changed = node();
  const bool same_op = changed.op.name() == op;
  changed.op = OpNamed(op);
  changed.inputs = std::move(inputs);
  changed.attrs = std::move(attrs);
  CheckOwnNode(changed, graph().InputTypes(changed), scope_.context.ops);
  if (!same_op) Run();
}

void Rewrite::Finish(Edge result) {
  if (result.node < first_added_ || result.port != 0 || graph()[result.node].is_const()) {
    return Become("Identity", {result});
  }
  Node last = graph()[result.node];
  last.name = node().name;
  node() = std::move(last);
}

void Rewrite::MoveFurtherOutputs(Edge first) {
  for (int port = 1; port < std::ssize(node().types); ++port) MoveOutput(port, {first.node, port});
}

}  // namespace tfmini
