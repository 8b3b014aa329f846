#include "registry/rewrite.h"

#include "core/errors.h"
#include "registry/check_node.h"

namespace tfmini {

std::string FreshNames::Like(const std::string& wanted) {
  if (taken_.empty()) {
    for (NodeId id = 0; id < graph_.size(); ++id) taken_.insert(graph_[id].name);
  }
  std::string name = wanted;
  for (int copy = 1; !taken_.insert(name).second; ++copy) name = fmt::format("{}_{}", wanted, copy);
  return name;
}

Edge Rewrite::Const(Tensor value) {
  // Only a control input places a constant in a loop or a branch. A Switch cannot be one, as it has two ways out.
  std::vector<Edge> after = node().after;
  if (!node().inputs.empty()) {
    Edge anchor = input(0);
    const std::string& op = graph_[anchor.node].op;
    if (op == "Switch" || op == "RefSwitch" || op == "_SwitchN") anchor = Add("Identity", {anchor});
    after = {{anchor.node, Edge::kNodeItself}};
  }
  return graph_.AddConst(names_.Like(node().name + "/Const"), std::move(value), std::move(after));
}

Edge Rewrite::Int(int32_t value) { return Const(Tensor::Scalar(value)); }

Edge Rewrite::Ints(const std::vector<int32_t>& values) { return Const(Tensor::From({std::ssize(values)}, values)); }

Edge Rewrite::Scalar(DType dtype, float value) { return Const(Tensor::Scalar(value).As(dtype)); }

Edge Rewrite::Add(const std::string& op, std::vector<Edge> inputs, AttrMap attrs) {
  std::string name = names_.Like(fmt::format("{}/{}", node().name, op));
  return {AddCheckedNode(graph_, context_.ops, std::move(name), op, std::move(inputs), std::move(attrs), node().after)};
}

void Rewrite::Become(const std::string& op, std::vector<Edge> inputs, AttrMap attrs) {
  Node& changed = node();
  changed.op = op;
  changed.inputs = std::move(inputs);
  changed.attrs = std::move(attrs);
  CheckOwnNode(changed, graph_.InputTypes(changed), context_.ops);
}

void Rewrite::MoveFurtherOutputs(Edge source) {
  for (int port = 1; port < std::ssize(node().types); ++port) MoveOutput(port, {source.node, port});
}

}  // namespace tfmini
