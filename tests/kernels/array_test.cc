// What the golden cases cannot show about the array, list and variable kernels: sharing, messages and limits.
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "core/threads.h"
#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/state/tensor_summary.h"
#include "registry/dispatch/kernel_choice.h"
#include "registry/ops/op_records.h"
#include "runtime/devices/built_in_kernels.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

const Attr kFloat = Attr::Type(DType::kFloat32);

Tensor Int(int32_t value) { return Tensor::Scalar(value); }

Tensor Counting(const Shape& shape) {
  Tensor tensor(DType::kInt32, shape);
  std::iota(tensor.data<int32_t>(), tensor.data<int32_t>() + tensor.size(), 0);
  return tensor;
}

// Runs one kernel on inputs that it may take, and gives its first output.
Tensor RunKernel(const std::string& op, const AttrMap& attrs, std::vector<Tensor> inputs, DType output) {
  NodeView node{op,     OpNamed(op), attrs, {}, {output}, std::vector<const Tensor*>(inputs.size()), BuiltInKernels(),
                nullptr};
  for (const Tensor& input : inputs) node.input_types.push_back(input.dtype());
  return KernelChoice(node).RunNested({{}, nullptr, {}, nullptr, nullptr}, std::move(inputs))[0];
}

TEST(StridedCopy, TransposesAcrossTilesAndThreadsForEveryCellSize) {
  const ScopedThreads threads(3);
  for (const DType dtype : {DType::kInt16, DType::kInt32, DType::kFloat64}) {
    for (const int64_t depth : {1, 3, 5}) {
      const Shape shape = {2, 131, 157, depth};
      const Tensor input = RunKernel("FloorMod", {}, {Counting(shape), Int(32749)}, DType::kInt32).As(dtype);
      const std::vector<int32_t> got = Transposed(input, {2, 0, 1, 3}, nullptr).As(DType::kInt32).ToVector<int32_t>();
      int wrong = 0;
      for (int64_t i = 0; i < input.size(); ++i) {
        const int64_t row = i / depth / shape[2];
        const int64_t column = i / depth % shape[2];
        wrong += got[(column * shape[0] * shape[1] + row) * depth + i % depth] != i % 32749 ? 1 : 0;
      }
      EXPECT_EQ(wrong, 0) << DTypeName(dtype) << " with depth " << depth;
    }
  }
}

TEST(StridedCopy, TakesTheHighestRank) {
  Shape shape = FilledShape(254, 1);
  shape[0] = 2;
  shape[253] = 3;
  Shape reversed = FilledShape(254, 0);
  std::iota(std::reverse_iterator(reversed.end()), std::reverse_iterator(reversed.begin()), 0);
  EXPECT_THAT(Transposed(Counting(shape), reversed, nullptr).ToVector<int32_t>(), ElementsAre(0, 3, 1, 4, 2, 5));
}

TEST(Slice, OfWholeRowsSharesTheInput) {
  const Tensor input = Counting({4, 3});
  const Tensor rows = RunKernel("Slice", {}, {input, Ints({1, 0}), Ints({2, -1})}, DType::kInt32);
  EXPECT_EQ(rows.data<int32_t>(), input.data<int32_t>() + 3);
  EXPECT_EQ(rows.shape(), Shape({2, 3}));
}

TEST(Fill, RefusesMoreMemoryThanThereIs) {
  const auto fill = [] { RunKernel("Fill", {}, {Ints({1 << 30, 1 << 30}), Int(1)}, DType::kInt32); };
  EXPECT_THAT(ErrorOf(fill), HasSubstr("passes the limit tensor_bytes"));
}

TEST(TopK, RefusesAnIndexTypeThatIsTooNarrow) {
  GraphBuilder graph;
  graph.Add("top", "TopKV2", {graph.Input("x", DType::kInt32), graph.Const(Int(1))},
            {{"index_type", Attr::Type(DType::kInt16)}});
  EXPECT_THAT(ErrorOf([&] { graph.Run({{"x", Counting({40000})}}, {"top:1"}); }), HasSubstr("does not fit"));
}

TEST(TopK, OrdersLongRowsWithTiesAndOutliers) {
  std::mt19937 random(5);
  for (const int width : {1, 40, 9000}) {
    std::vector<float> x = RandomFloats({width}, random).ToVector<float>();
    for (int i = 0; i < width; i += 3) x[i] = i % 2 == 0 ? 0.25F : -1e30F;
    std::vector<int32_t> order = Counting({width}).ToVector<int32_t>();
    std::ranges::stable_sort(order, std::greater(), [&x](int32_t i) { return x[i]; });
    order.resize((width + 1) / 2);
    GraphBuilder graph;
    graph.Add("top", "TopKV2", {graph.Input("x", DType::kFloat32), graph.Const(Int((width + 1) / 2))});
    EXPECT_EQ(graph.Run({{"x", Floats(x)}}, {"top:1"}).outputs[0].ToVector<int32_t>(), order);
  }
}

TEST(Gather, OfEveryRowInOrderSharesTheInput) {
  const Tensor x = Counting({4, 2});
  const auto gather = [&x](const std::vector<int32_t>& rows) {
    return RunKernel("GatherV2", {{"batch_dims", Attr::Int(0)}}, {x, Ints(rows), Int(0)}, DType::kInt32);
  };
  EXPECT_EQ(gather({0, 1, 2, 3}).raw_data(), x.raw_data());
  EXPECT_THAT(gather({0, 2, 1, 3}).ToVector<int32_t>(), ElementsAre(0, 1, 4, 5, 2, 3, 6, 7));
  EXPECT_THAT(ErrorOf([&] { gather({0, 4, 2, 3}); }), HasSubstr("index 1 is 4"));
}

TEST(TensorArray, ASizeFromAFeedCostsNothingUntilItIsUsed) {
  GraphBuilder graph;
  const std::string size = graph.Input("size", DType::kInt32);
  graph.Add("array", "TensorArrayV3", {size}, {{"dtype", kFloat}});
  graph.Add("written", "TensorArrayWriteV3",
            {"array", graph.Input("index", DType::kInt32), graph.Const(Floats({1})), "array:1"});
  graph.Add("length", "TensorArraySizeV3", {"array", "written"});
  const auto write_at = [&](int32_t index) {
    return graph.Run({{"size", Int(2'000'000'000)}, {"index", Int(index)}}, {"length"}).outputs[0];
  };
  EXPECT_THAT(write_at(5).ToVector<int32_t>(), ElementsAre(2'000'000'000));
  EXPECT_THAT(ErrorOf([&] { write_at(1'999'999'999); }), HasSubstr("may have 16777216 elements"));
}

Tensor EmptyList(DType dtype) {
  return RunKernel("EmptyTensorList", {{"element_dtype", Attr::Type(dtype)}}, {Int(-1), Int(-1)}, DType::kVariant);
}

Tensor PushedBack(Tensor list, const Tensor& item) {
  std::vector<Tensor> inputs;
  inputs.push_back(std::move(list));
  inputs.push_back(item);
  return RunKernel("TensorListPushBack", {}, std::move(inputs), DType::kVariant);
}

int32_t LengthOf(const Tensor& list) {
  return *RunKernel("TensorListLength", {}, {list}, DType::kInt32).data<int32_t>();
}

TEST(TensorList, ChangesInPlaceOnlyWhenNothingElseHoldsIt) {
  Tensor list = EmptyList(DType::kInt32);
  const Object* object = Handles(list)[0].get();
  list = PushedBack(std::move(list), Int(1));
  EXPECT_EQ(Handles(list)[0].get(), object);

  const Tensor longer = PushedBack(list, Int(2));
  EXPECT_EQ(LengthOf(list), 1);
  EXPECT_EQ(LengthOf(longer), 2);
}

TEST(TensorList, RefusesToNestWithoutBound) {
  const auto nest = [] {
    Tensor list = EmptyList(DType::kInt32);
    for (int depth = 0; depth < 1000; ++depth) list = PushedBack(EmptyList(DType::kVariant), list);
  };
  EXPECT_THAT(ErrorOf(nest), HasSubstr("limit nesting of 100"));
}

GraphBuilder VariableGraph() {
  GraphBuilder graph;
  graph.Add("weights", "VarHandleOp", {}, {{"dtype", kFloat}, {"shape", Attr::OfShape(Shape{2})}});
  graph.Add("assign", "AssignVariableOp", {"weights", graph.Input("x", DType::kFloat32)});
  graph.Add("add", "AssignAddVariableOp", {"weights", "x"});
  graph.Add("read", "ReadVariableOp", {"weights"}, {{"dtype", kFloat}});
  return graph;
}

TEST(Variable, WithoutAValueSaysWhatIsNeeded) {
  EXPECT_THAT(ErrorOf([] { VariableGraph().Run({}, {"read"}); }),
              AllOf(HasSubstr("'weights'"), HasSubstr("checkpoint"), HasSubstr("initialiser")));
}

TEST(Variable, SharesNothingWithTheCallerOrWithOtherSessions) {
  const Model model = VariableGraph().Load();
  Session session(model);
  Tensor x = Floats({1, 2});
  session.Run({{"x", x}}, {}, {"assign"});
  x.data<float>()[0] = 10;
  session.Run({{"x", x}}, {}, {"add"});
  EXPECT_THAT(session.Run({}, {"read"})[0].ToVector<float>(), ElementsAre(11, 4));
  EXPECT_THAT(x.ToVector<float>(), ElementsAre(10, 2));
  EXPECT_THAT(ErrorOf([&] { Session(model).Run({}, {"read"}); }), HasSubstr("has no value"));
}

TEST(Assert, ShowsItsData) {
  GraphBuilder graph;
  graph.Add("check", "Assert",
            {graph.Input("ok", DType::kBool), graph.Const(Tensor::Scalar<std::string>("too\nbig")),
             graph.Const(Counting({5}))});
  graph.Const(Int(1), "y", {"^check"});
  EXPECT_THAT(ErrorOf([&] {
                graph.Run({{"ok", Tensor::Scalar(false)}}, {"y"});
              }),
              HasSubstr("assertion failed: [too\\nbig] [0 1 2...]"));
}

TEST(Print, DeliversItsFirstMessagesToTheCaller) {
  GraphBuilder graph;
  graph.Add("y", "Print", {graph.Input("x", DType::kInt32), "x"},
            {{"message", Attr::String("x is ")}, {"first_n", Attr::Int(2)}});
  graph.Add("line", "PrintV2", {graph.Const(Tensor::Scalar<std::string>("done"))},
            {{"output_stream", Attr::String("stdout")}});
  Session session(graph.Load());
  for (int run = 0; run < 3; ++run) session.Run({{"x", Ints({run, 7})}}, {"y"});
  session.Run({}, {}, {"line"});
  std::vector<std::string> texts;
  for (const Message& message : session.TakeMessages()) texts.push_back(message.text);
  EXPECT_THAT(texts, ElementsAre("x is [0 7]", "x is [1 7]", "done"));
}

// The expected texts are TensorFlow 2.19's.
TEST(TensorSummary, HasTensorFlowsFormats) {
  EXPECT_EQ(SummarizeHead(Counting({2, 3, 4}), 5), "[[0 1 2 3][4...]]...");
  EXPECT_EQ(SummarizeHead(Counting({3, 3}), -1), "[0 1 2][3 4 5][6 7 8]");
  EXPECT_EQ(SummarizeHead(Int(1), 0), "...");
  EXPECT_EQ(SummarizeEnds(Counting({3, 3}), 1), "[[0 ... 2]\n ...\n [6 ... 8]]");
  EXPECT_EQ(SummarizeEnds(Counting({4}), 0), "[ ...]");
  EXPECT_EQ(SummarizeEnds(Counting({2, 0}), 5), "[\n ...]");
  EXPECT_EQ(SummarizeEnds(Floats({0.1F, 1.0F / 3, 1e10F, 123456789.0F}), 5), "[0.1 0.333333343 1e+10 123456792]");
  EXPECT_EQ(SummarizeEnds(Tensor::From<std::string>({2}, {"a", "\001A"}), 5), R"(["a" "\001A"])");
}

}  // namespace
}  // namespace tfmini::test
