// Short ways to write graphs, and to check what they give.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>

#include "tests/importers/model_testing.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {

using testing::ElementsAre;
using Names = std::vector<std::string>;

inline constexpr DType kFloat = DType::kFloat32;

inline std::vector<float> Values(const Tensor& tensor) { return tensor.As(kFloat).ToVector<float>(); }

inline int64_t CountOps(const std::vector<StepInfo>& steps, const std::string& op) {
  return std::ranges::count(steps, op, &StepInfo::op);
}

inline std::string RunError(const GraphBuilder& graph, const NamedTensors& feeds, const Names& fetches) {
  return ErrorOf([&] { graph.Run(feeds, fetches); });
}

inline std::string Enter(GraphBuilder& graph, const std::string& loop, const std::string& value, bool is_constant) {
  return graph.Add(loop + "/enter_" + std::to_string(graph.def.nodes.size()), "Enter", {value},
                   {{"frame_name", Attr::String(loop)}, {"is_constant", Attr::Bool(is_constant)}});
}

// A TensorFlow 1 loop that applies `body` to a value `count` times. Returns the name of the result, "LOOP/exit".
inline std::string Repeat(GraphBuilder& graph, const std::string& loop, const std::string& count,
                          const std::string& start, const std::function<std::string(const std::string&)>& body,
                          DType dtype = kFloat) {
  const auto merge = [&](const std::string& name, const std::string& first, DType type) {
    return graph.Add(loop + name, "Merge", {Enter(graph, loop, first, false), loop + name + "/next"},
                     {{"T", Attr::Type(type)}, {"N", Attr::Int(2)}});
  };
  const std::string i = merge("/i", graph.Const(Tensor::Scalar(0), "", {"^" + start}), DType::kInt32);
  const std::string value = merge("/value", start, dtype);
  const std::string less = graph.Add(loop + "/less", "Less", {i, Enter(graph, loop, count, true)});
  const std::string go_on = graph.Add(loop + "/cond", "LoopCond", {less});
  const std::string index = graph.Add(loop + "/index", "Identity", {graph.Add(i + "/if", "Switch", {i, go_on}) + ":1"});
  const std::string fork = graph.Add(value + "/if", "Switch", {value, go_on});
  const std::string one = graph.Const(Tensor::Scalar(1), "", {"^" + index});
  graph.Add(i + "/next", "NextIteration", {graph.Add(loop + "/step", "AddV2", {index, one})});
  graph.Add(value + "/next", "NextIteration", {body(graph.Add(loop + "/current", "Identity", {fork + ":1"}))});
  return graph.Add(loop + "/exit", "Exit", {fork});
}

// A float variable of two elements, with the nodes NAME/init, NAME/add (adds "x"), NAME/set (to "x") and NAME/read.
inline void AddVariable(GraphBuilder& graph, const std::string& name, bool is_resource) {
  const AttrMap type{{"dtype", Attr::Type(kFloat)}};
  const auto op = [is_resource](const std::string& stem) { return is_resource ? stem + "VariableOp" : stem; };
  graph.Add(name, is_resource ? "VarHandleOp" : "VariableV2", {},
            {{"dtype", Attr::Type(kFloat)}, {"shape", Attr::OfShape(Shape{2})}, {"shared_name", Attr::String(name)}});
  graph.Add(name + "/init", op("Assign"), {name, graph.Const(Floats({1, 2}))});
  graph.Add(name + "/add", op("AssignAdd"), {name, "x"});
  graph.Add(name + "/set", op("Assign"), {name, "x"});
  graph.Add(name + "/read", is_resource ? "ReadVariableOp" : "Identity", {name}, is_resource ? type : AttrMap());
}

// Loading runs the node of this name.
inline void InitializeOnLoad(GraphBuilder& graph, const std::string& variable) {
  graph.Add("init_all_tables", "NoOp", {"^" + variable + "/init"});
}

}  // namespace tfmini::test
