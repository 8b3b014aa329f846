// The rewrites of data movement that belong to `simplify`, against the same graphs without them.
#include "tests/runtime/runtime_testing.h"
#include "tests/support/golden.h"

namespace tfmini::test {
namespace {

class ArrayPasses : public testing::Test {
 protected:
  std::string Feed(const std::string& name, const Shape& shape, bool declares_rank = false) {
    feeds_.emplace_back(name, RandomFloats(shape, random_));
    return graph_.Input(name, kFloat, declares_rank ? PartialShape(FilledShape(shape.rank(), -1)) : std::nullopt);
  }

  std::string Op(const std::string& op, const Names& inputs, const AttrMap& attrs = {}) {
    return graph_.Add(op + std::to_string(graph_.def.nodes.size()), op, inputs, attrs);
  }

  std::string Weights(const Shape& shape) { return graph_.Const(RandomFloats(shape, random_)); }
  std::string Vector(const std::vector<int32_t>& values) { return graph_.Const(Ints(values)); }
  template <class T>
  std::string Scalar(T value) {
    return graph_.Const(Tensor::Scalar(value));
  }

  // Channels-first.
  std::string Conv(const std::string& input, int64_t from = 3, int64_t to = 3) {
    return Op("Conv2D", {input, Weights({3, 3, from, to})},
              {{"strides", Attr::Ints({1, 1, 1, 1})},
               {"padding", Attr::String("SAME")},
               {"data_format", Attr::String("NCHW")}});
  }

  std::string Split(const std::string& input, int axis, int parts) {
    return Op("Split", {Scalar(axis), input}, {{"num_split", Attr::Int(parts)}});
  }

  // Its first dimension is open.
  std::string Rows(const std::string& name, Shape shape) {
    feeds_.emplace_back(name, RandomFloats(shape, random_));
    shape[0] = -1;
    return graph_.Input(name, kFloat, shape);
  }

  Names Columns(const std::string& matrix, const std::vector<int32_t>& columns, const std::string& size) {
    Names slices;
    for (const int32_t column : columns) slices.push_back(Op("Slice", {matrix, Vector({0, column}), size}));
    return slices;
  }

  // The steps with the rewrites, whose answers are checked against those without.
  std::vector<StepInfo> Steps(const Names& fetches) {
    const Ran on = graph_.Run(feeds_, fetches, {.device = "cpu"});
    const Ran off = graph_.Run(feeds_, fetches, {.device = "cpu", .disable = {"simplify"}});
    for (size_t i = 0; i < fetches.size(); ++i) EXPECT_EQ(Mismatch(on.outputs[i], off.outputs[i], 1e-5), "") << i;
    return on.steps;
  }

  int64_t Count(const std::string& op, const Names& fetches) { return CountOps(Steps(fetches), op); }

  std::mt19937 random_{11};
  GraphBuilder graph_;
  NamedTensors feeds_;
};

TEST_F(ArrayPasses, AChannelsFirstResidualBlockFusesBetweenTwoTransposes) {
  const std::string first = Op("Relu", {Conv(Feed("x", {2, 3, 4, 5}))});
  const std::string scaled = Op("Mul", {Conv(first), Weights({3, 1, 1})});
  const std::vector<StepInfo> steps = Steps({Op("Relu", {Op("AddV2", {scaled, first})})});
  EXPECT_EQ(CountOps(steps, "Transpose"), 2);
  EXPECT_EQ(steps.size(), 4);
}

TEST_F(ArrayPasses, TransposesSinkThroughOpsThatNameAxes) {
  const std::string image = Conv(Feed("x", {2, 3, 4, 5}), 3, 4);
  const std::string halves = Split(image, -3, 2);
  const std::string joined = Op("ConcatV2", {halves + ":1", image, halves, Scalar(1)});
  const std::string padded = Op("Pad", {joined, graph_.Const(Ints({0, 0, 1, 0, 2, 1, 0, 3}).Reshaped({4, 2}))});
  const std::string cut = Op("Slice", {padded, Vector({0, 2, 1, 0}), Vector({-1, 3, 5, 6})});
  const std::string gate = Op("Mean", {cut, Vector({2, 3})}, {{"keep_dims", Attr::Bool(true)}});
  const std::string last = Conv(Op("Mul", {Op("Mul", {cut, gate}), Weights({6})}));
  EXPECT_EQ(Count("Transpose", {Op("Max", {last, Vector({-1, 2})}), Op("Shape", {last})}), 1);
  // What is left of the axes would be in another order.
  EXPECT_EQ(Count("Transpose", {Op("Sum", {last, Vector({2})})}), 2);
}

TEST_F(ArrayPasses, TransposesSinkOnlyWhereNoMoreAreLeft) {
  const std::string image = Conv(Feed("x", {2, 3, 3, 3}));
  const std::string relu = Op("Relu", {image});
  EXPECT_EQ(Count("Transpose", {relu, Conv(relu)}), 3);
  EXPECT_EQ(Count("Transpose", {relu, Op("Tanh", {image}), Op("Abs", {image})}), 2);
  EXPECT_EQ(Count("Transpose", {Conv(Op("Softmax", {image}))}), 4);
  EXPECT_EQ(Count("Transpose", {Conv(Op("Sub", {Feed("known", {3, 1}, true), image}))}), 3);
  EXPECT_EQ(Count("Transpose", {Conv(Op("Sub", {Feed("unknown", {3, 1}), image}))}), 4);
  EXPECT_EQ(Count("Transpose", {Op("Sub", {Weights({2, 1, 1, 1, 3}), image})}), 2);
  feeds_[0].second = Tensor(kFloat, {0, 3, 3, 3});
  EXPECT_EQ(Count("Transpose", {Conv(relu)}), 2);
}

TEST_F(ArrayPasses, ATransposeOfUnknownRankStillChecksIt) {
  const std::string there = Op("Transpose", {Feed("x", {2, 3, 4}), Vector({0, 3, 1, 2})});
  EXPECT_THAT(RunError(graph_, feeds_, {Op("Transpose", {Op("Relu", {there}), Vector({0, 2, 3, 1})})}),
              Says("the permutation must have shape [3]"));
}

TEST_F(ArrayPasses, SunkOpsStayInTheirLoopAndBranch) {
  const std::string image = Conv(Feed("x", {1, 3, 4, 5}));
  const std::string result =
      Repeat(graph_, "loop", Scalar(3), image, [&](const std::string& x) { return Conv(Op("Tanh", {Conv(x)})); });
  EXPECT_EQ(Count("Transpose", {result}), 4);

  feeds_.emplace_back("p", Tensor::Scalar(false));
  const std::string fork = Op("Switch", {Scalar(1), graph_.Input("p", DType::kBool)});
  const std::string twice = Op("ConcatV2", {image, image, fork + ":1"});
  EXPECT_THAT(RunError(graph_, feeds_, {Conv(twice, 6)}), Says("not taken"));
  feeds_.back().second = Tensor::Scalar(true);
  EXPECT_EQ(Count("Transpose", {Conv(twice, 6)}), 2);
}

TEST_F(ArrayPasses, SlicesOfMostEqualPartsBecomeOneSplit) {
  const std::string x = Rows("x", {9, 8});
  EXPECT_EQ(Steps(Columns(x, {5, 2, 3, 6, 7}, Vector({-1, 1}))).size(), 1);
  EXPECT_EQ(Steps(Columns(x, {0, 2, 4, 6}, Vector({-1, 2}))).size(), 1);
  EXPECT_EQ(Count("Slice", Columns(x, {0, 1, 2, 3}, Vector({9, 1}))), 4);
  EXPECT_EQ(Count("Slice", Columns(x, {0, 1, 3, 5}, Vector({-1, 2}))), 4);
  EXPECT_EQ(Count("Slice", Columns(Rows("wide", {9, 20}), {0, 1, 2, 3}, Vector({-1, 1}))), 4);
  EXPECT_THAT(RunError(graph_, feeds_, Columns(x, {4, 5, 6, 7, 8}, Vector({-1, 1}))),
              Says("begin 8 and size 1 do not fit axis 1 of shape [9,8]"));
  feeds_[0].second = Tensor(kFloat, {0, 8});
  const std::string rows = Op("StridedSlice", {Op("Shape", {x}), Vector({0}), Vector({1}), Vector({1})},
                              {{"shrink_axis_mask", Attr::Int(1)}});
  EXPECT_EQ(Count("Split", Columns(x, {0, 1, 2, 3}, Op("Pack", {rows, Scalar(1)}))), 1);
}

TEST_F(ArrayPasses, ASliceInABranchIsNotMergedWithThoseOutside) {
  const std::string size = Vector({-1, 1});
  Names slices = Columns(Rows("x", {9, 5}), {0, 1, 2, 3}, size);
  feeds_.emplace_back("p", Tensor::Scalar(false));
  const std::string fork = Op("Switch", {Vector({0, 4}), graph_.Input("p", DType::kBool)});
  slices.push_back(Op("Merge", {Op("Slice", {"x", fork + ":1", size}), slices[0]}));
  EXPECT_EQ(Count("Slice", slices), 1);
}

TEST_F(ArrayPasses, ArithmeticOnThePartsOfASplitIsDoneOnTheWhole) {
  const std::string x = Rows("x", {5, 4, 6});
  const std::string limit = Op("Unpack", {Rows("limits", {2})}, {{"num", Attr::Int(2)}}) + ":1";
  const auto clip = [&](int axis, const std::string& bound, bool swaps = false) {
    const std::string split = Split(x, axis, 2);
    const std::string a = Op("Mul", {Scalar(2.0F), Op("Sub", {Op("Minimum", {split, bound}), Scalar(0.5F)})});
    const std::string b = Op("Mul", {Op("Sub", {Op("Minimum", {split + ":1", Scalar(0.25F)}), limit}), Scalar(3.0F)});
    return Names{Op("ConcatV2", {swaps ? b : a, swaps ? a : b, Scalar(axis)}), a};
  };
  EXPECT_EQ(Count("Split", {clip(1, limit)[0]}), 0);
  EXPECT_EQ(Count("Split", {clip(-1, limit)[0]}), 0);
  EXPECT_EQ(Count("Split", clip(1, limit)), 1);
  EXPECT_EQ(Count("Split", {clip(1, limit, true)[0]}), 1);
  EXPECT_EQ(Count("Split", {clip(1, Weights({6}))[0]}), 1);
  EXPECT_EQ(Count("Split", {clip(1, Feed("unknown", {6}))[0]}), 1);
  EXPECT_THAT(RunError(graph_, feeds_, {clip(0, limit)[0]}), Says("does not split into 2 equal parts"));
  feeds_[0].second = Tensor(kFloat, {0, 4, 6});
  EXPECT_EQ(Count("Split", {clip(1, limit)[0]}), 0);
}

}  // namespace
}  // namespace tfmini::test
