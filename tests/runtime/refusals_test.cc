// A refusal names the node and states the facts: the shapes, the index, the value.
#include "tests/runtime/runtime_testing.h"

namespace tfmini::test {
namespace {

using testing::StartsWith;

Tensor Zeros(const Shape& shape) { return {kFloat, shape}; }

// The message must not depend on whether the operands are constants, or on the optimisations.
template <class... Words>
void ExpectRefusal(const std::string& op, const std::vector<Tensor>& operands, const AttrMap& attrs,
                   const Words&... words) {
  for (const size_t fed : {size_t{0}, size_t{1}, operands.size()}) {
    GraphBuilder graph;
    NamedTensors feeds;
    Names inputs;
    for (const Tensor& operand : operands) {
      const std::string name = "operand_" + std::to_string(inputs.size());
      if (inputs.size() < fed) feeds.emplace_back(name, operand);
      inputs.push_back(inputs.size() < fed ? graph.Input(name, operand.dtype()) : graph.Const(operand, name));
    }
    graph.Add("y", op, inputs, attrs);
    for (const Names& disable : {Names{}, Names{"all"}}) {
      EXPECT_THAT(ErrorOf([&] { graph.Run(feeds, {"y"}, {.device = "cpu", .disable = disable}); }),
                  testing::AllOf(StartsWith("node 'y' (" + op + ")"), Says(words...)))
          << fed << " operands fed";
    }
  }
}

AttrMap Window(int64_t stride) {
  return {{"strides", Attr::Ints({1, stride, 1, 1})}, {"padding", Attr::String("VALID")}};
}

TEST(Refusals, OfShapesStateThem) {
  ExpectRefusal("AddV2", {Zeros({2, 3}), Zeros({2})}, {}, "[2,3] and [2]");
  ExpectRefusal("ConcatV2", {Zeros({2, 3}), Zeros({3, 3}), Tensor::Scalar(1)}, {}, "input 1 has shape [3,3]",
                "input 0 has [2,3]", "axis 1");
  ExpectRefusal("MatMul", {Zeros({2, 3}), Zeros({4, 2})}, {}, "[2,3] by [4,2]");
  ExpectRefusal("Reshape", {Zeros({2, 5}), Ints({-1, 4})}, {}, "[2,5]", "10 elements", "[-1,4]");
  ExpectRefusal("Conv2D", {Zeros({1, 4, 4, 4}), Zeros({3, 3, 3, 2})}, Window(1), "[1,4,4,4]", "[3,3,3,2]");
  ExpectRefusal("Conv2D", {Zeros({1, 4, 4, 3}), Zeros({7, 7, 3, 2})}, Window(1), "window of 7", "axis 1", "[1,4,4,3]");
  ExpectRefusal("Fill", {Ints({100000, 100000, 1000}), Zeros({})}, {}, "float32", "[100000,100000,1000]");
}

TEST(Refusals, OfValuesStateThemAndTheirPlace) {
  ExpectRefusal("GatherV2", {Zeros({5, 2}), Ints({0, 5}), Tensor::Scalar(0)}, {}, "index 1 is 5", "[0, 5)");
  ExpectRefusal("GatherV2", {Zeros({5, 2}), Ints({-1}), Tensor::Scalar(0)}, {}, "index 0 is -1", "[0, 5)");
  Tensor late = Zeros({40'001});
  late.data<float>()[40'000] = 1;
  ExpectRefusal("ArgMax", {late, Tensor::Scalar(0)}, {{"output_type", Attr::Type(DType::kInt16)}}, "40000", "int16");
  ExpectRefusal("FloorDiv", {Ints({4, 4}), Ints({2, 0})}, {}, "division by zero");
  ExpectRefusal("StridedSlice", {Zeros({2, 2}), Ints({0, 0}), Ints({2, 2}), Ints({1, 0})}, {}, "stride 1 is 0");
  ExpectRefusal("DecodeJpeg", {Tensor::Scalar<std::string>("<html>")}, {}, "6 bytes", "no JPEG");
}

TEST(Refusals, OfMalformedNodesStateTheAttrOrTheInput) {
  const std::vector<Tensor> operands = {Zeros({1, 4, 4, 3}), Zeros({3, 3, 3, 2})};
  ExpectRefusal("Conv2D", operands, Window(0), "strides holds 0");
  ExpectRefusal("Conv2D", operands, {{"strides", Attr::Ints({1, 1, 1, 1})}}, "attr 'padding' is missing");
  ExpectRefusal("Conv2D", operands, {{"strides", Attr::String("1,1,1,1")}, {"padding", Attr::String("SAME")}},
                "'strides' must be list(int)", "the string '1,1,1,1'");
  ExpectRefusal("MatMul", {Zeros({2, 2})}, {}, "takes 2 inputs", "has 1");
  ExpectRefusal("Mul", {Zeros({}), Ints({1})}, {{"T", Attr::Type(kFloat)}}, "input 1", "int32", "float32");
  ExpectRefusal("RoiWarp", {Zeros({})}, {}, "unknown", "LoadOptions::op_lists", "LoadOptions::plugins");
}

TEST(Refusals, OfEdgesStateBothEnds) {
  GraphBuilder graph;
  graph.Add("halves", "Split", {graph.Const(Tensor::Scalar(0)), graph.Const(Zeros({2}))},
            {{"num_split", Attr::Int(2)}});
  EXPECT_THAT(RunError(graph, {}, {"halves:3"}), Says("output 3 of node 'halves'", "it has 2"));
  graph.Add("past", "Neg", {"halves:2"});
  EXPECT_THAT(RunError(graph, {}, {"past"}), Says("node 'past'", "output 2 of node 'halves'", "it has 2"));
  graph.Add("dangling", "Neg", {"dropout/mul"});
  EXPECT_THAT(RunError(graph, {}, {"dangling"}), Says("node 'dangling'", "'dropout/mul' is not in the graph"));
  graph.Add("ring_a", "Relu", {graph.Add("ring_b", "Relu", {"ring_a"})});
  EXPECT_THAT(RunError(graph, {}, {"ring_a"}), Says("'ring_a'", "'ring_b'", "cycle"));
}

TEST(Refusals, OfFeedsStateWhatIsTakenAndWhatWasGiven) {
  GraphBuilder graph;
  graph.Add("y", "Neg", {graph.Input("ids", DType::kInt32, Shape{-1, 2})});
  const auto refusal = [&](const Tensor& value) { return RunError(graph, {{"ids", value}}, {"y"}); };
  const std::string taken = "input 'ids' takes int32 [?,2]";
  EXPECT_THAT(refusal(Zeros({2, 5})), Says(taken, "shape [2,5]"));
  EXPECT_THAT(refusal(Zeros({2})), Says(taken, "shape [2]"));
  EXPECT_THAT(refusal(Tensor(DType::kString, {1, 2})), Says(taken, "string values"));
  EXPECT_THAT(refusal(Tensor::From<int64_t>({1, 2}, {1, 4294967297})), Says(taken, "4294967297 (element 1)"));
}

TEST(Refusals, OfATensorArrayStateTheIndexAndTheSize) {
  GraphBuilder graph;
  const AttrMap type{{"dtype", Attr::Type(kFloat)}};
  graph.Add("array", "TensorArrayV3", {graph.Const(Tensor::Scalar(2))}, type);
  graph.Add("read", "TensorArrayReadV3", {"array", graph.Input("i", DType::kInt32), "array:1"}, type);
  EXPECT_THAT(RunError(graph, {{"i", Tensor::Scalar(2)}}, {"read"}), Says("node 'read'", "element 2", "size 2"));
  EXPECT_THAT(RunError(graph, {{"i", Tensor::Scalar(1)}}, {"read"}), Says("node 'read'", "no element was written"));
}

}  // namespace
}  // namespace tfmini::test
