#include "bench/models/while_loop.h"

namespace tfmini::bench {
namespace {

AttrMap OfFloats() { return {{"dtype", Attr::Type(DType::kFloat32)}}; }
AttrMap ListOfFloats() { return {{"element_dtype", Attr::Type(DType::kFloat32)}}; }

}  // namespace

WhileLoop::WhileLoop(Layers& net, std::string size, const std::string& bound, bool lists)
    : net_(net),
      frame_("while_" + std::to_string(net.graph_.def.nodes.size())),
      size_(std::move(size)),
      lists_(lists),
      zero_(net.Int(0)),
      one_(net.Int(1)),
      any_shape_(net.Int(-1)) {
  // maximum_iterations adds a counter of its own.
  const std::string iteration = Merge(zero_);
  const std::string index = Merge(zero_);
  go_on_ = net_.Op("LoopCond", {net_.Op("LogicalAnd", {net_.Op("Less", {iteration, Invariant(size_)}),
                                                       net_.Op("Less", {index, Invariant(bound)})})});
  const Variable counter = Branch(iteration);
  index_ = Branch(index);
  net_.pivot_ = {"^" + counter.value};
  for (const Variable& variable : {counter, index_}) {
    net_.graph_.Add(variable.merge + "/next", "NextIteration", {net_.Op("Add", {variable.value, net_.Int(1)})});
  }
}

std::string WhileLoop::Read(const std::string& x) {
  if (lists_) {
    const std::string list = net_.Op("TensorListFromTensor", {x, any_shape_});
    return net_.Op("TensorListGetItem", {Invariant(list), index(), Invariant(any_shape_)}, ListOfFloats());
  }
  const std::string array = NewArray();
  const std::string all = net_.Op("Range", {zero_, size_, one_});
  const std::string filled = net_.Op("TensorArrayScatterV3", {array, all, x, array + ":1"});
  return net_.Op("TensorArrayReadV3", {Invariant(array), index(), Invariant(filled)}, OfFloats());
}

WhileLoop::Variable WhileLoop::Carry(const std::string& start) { return Branch(Merge(start)); }

std::string WhileLoop::Update(const Variable& variable, const std::string& next) {
  net_.graph_.Add(variable.merge + "/next", "NextIteration", {next});
  return net_.Op("Exit", {variable.branches});
}

std::string WhileLoop::Collect(const std::string& y) {
  if (lists_) {
    const Variable list = Carry(net_.Op("TensorListReserve", {any_shape_, size_}, ListOfFloats()));
    const std::string full = Update(list, net_.Op("TensorListSetItem", {list.value, index(), y}));
    return net_.Op("TensorListStack", {full, any_shape_}, ListOfFloats());
  }
  const std::string array = NewArray();
  const Variable flow = Carry(array + ":1");
  const std::string done = Update(flow, net_.Op("TensorArrayWriteV3", {Invariant(array), index(), y, flow.value}));
  const std::string all = net_.Op("Range", {zero_, net_.Op("TensorArraySizeV3", {array, done}), one_});
  return net_.Op("TensorArrayGatherV3", {array, all, done}, OfFloats());
}

std::string WhileLoop::Enter(const std::string& x, bool is_constant) {
  return net_.Op("Enter", {x}, {{"frame_name", Attr::String(frame_)}, {"is_constant", Attr::Bool(is_constant)}});
}

std::string WhileLoop::Merge(const std::string& start) {
  const std::string entered = Enter(start, false);
  return net_.graph_.Add(entered + "/merge", "Merge", {entered, entered + "/merge/next"});
}

WhileLoop::Variable WhileLoop::Branch(const std::string& merge) {
  const std::string branches = net_.Op("Switch", {merge, go_on_});
  return {merge, branches, net_.Op("Identity", {branches + ":1"})};
}

std::string WhileLoop::NewArray() {
  AttrMap attrs = OfFloats();
  attrs.Set("identical_element_shapes", Attr::Bool(true));
  return net_.Op("TensorArrayV3", {size_}, attrs);
}

}  // namespace tfmini::bench
