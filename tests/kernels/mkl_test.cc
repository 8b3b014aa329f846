// Seeded random graphs on oneDNN against the plain kernels.
#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "core/shapes.h"
#include "registry/ops/window_spec.h"
#include "tests/support/golden.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {
namespace {

class Mkl : public testing::Test {
 protected:
  void SetUp() override {
    if (!HasMkl()) GTEST_SKIP() << "built without oneDNN";
  }

  int64_t Between(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() % (high - low + 1)); }
  template <class T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  void Reset() {
    graph_ = {};
    feeds_.clear();
  }

  std::string Fed(const Shape& shape) {
    feeds_.emplace_back("in_" + std::to_string(feeds_.size()), RandomFloats(shape, random_));
    if (Tensor& fed = feeds_.back().second; feeds_.size() == 1 && fed.size() != 0 && feeds_extremes_) {
      fed.data<float>()[random_() % fed.size()] = OneOf({NAN, INFINITY, -INFINITY});
    }
    return graph_.Input(feeds_.back().first, DType::kFloat32);
  }
  std::string Weights(const Shape& shape) {
    return Between(0, 3) == 0 ? Fed(shape) : graph_.Const(RandomFloats(shape, random_));
  }
  std::string Sizes(const Shape& shape) { return graph_.Const(Ints({shape.begin(), shape.end()})); }

  // Adds any of a bias, a residual that may broadcast, and an activation.
  std::string WithEpilogue(std::string tail) {
    const Shape shape = graph_.Run(feeds_, {tail}, {.disable = {"all"}}).outputs[0].shape();
    const int64_t channels = shape[shape.rank() - 1];
    if (Between(0, 1) == 1)
      tail = graph_.Add("bias", "BiasAdd", {tail, graph_.Const(RandomFloats({channels}, random_))});
    if (Between(0, 1) == 1)
      tail = graph_.Add("sum", "AddV2", {Fed(Between(0, 3) == 0 ? Shape{channels} : shape), tail});
    const std::string activation = OneOf({"", "Relu", "Relu6", "LeakyRelu", "Elu", "Sigmoid", "Tanh"});
    return activation.empty() ? tail : graph_.Add("activation", activation, {tail});
  }

  // Counts the nodes that ran on oneDNN.
  void Compare(const std::string& fetch, const std::vector<std::string>& nodes, double tolerance) {
    const int threads = 1 + comparisons_++ % 9;  // Each count cuts a step in another way.
    const Ran fast = graph_.Run(feeds_, {fetch}, {.device = "cpu", .threads = threads, .disable = {"tuned"}});
    const Ran plain = graph_.Run(feeds_, {fetch}, {.device = "cpu", .disable = {"all"}});
    for (const std::string& node : nodes) {
      on_mkl_[node] += fast.StepOf(node).backend == "mkl" ? 1 : 0;
      EXPECT_EQ(plain.StepOf(node).backend, "cpu");
      EXPECT_TRUE(fast.StepOf(node).backend == "mkl" || !fast.StepOf(node).declined.empty());
    }
    EXPECT_EQ(Mismatch(fast.outputs[0], plain.outputs[0], tolerance), "") << fast.StepOf(nodes[0]).kernel;
  }

  std::mt19937 random_{2024};
  GraphBuilder graph_;
  NamedTensors feeds_;
  std::map<std::string, int> on_mkl_;
  int comparisons_ = 0;
  bool feeds_extremes_ = false;
};

TEST_F(Mkl, SlicesOfConcatsAtAnyOffsetAndRank) {
  for (int draw = 0; draw < 300; ++draw) {
    SCOPED_TRACE(draw);
    Reset();
    const int rank = static_cast<int>(Between(1, 6));
    Shape shape;
    for (int axis = 0; axis < rank; ++axis) shape.push_back(Between(1, OneOf<int64_t>({4, rank < 4 ? 90 : 48 / rank})));
    const int axis = Between(0, 1) == 0 ? rank - 1 : static_cast<int>(Between(0, rank - 1));
    std::vector<std::string> parts;
    int64_t total = 0;
    for (int64_t part = Between(2, 4); part > 0; --part) {
      total += shape[axis] = OneOf<int64_t>({0, 1, 7, 16, 19, 38, 128});
      std::string name = Fed(shape);
      const int64_t channels = shape[rank - 1];
      if (rank == 4 && Between(0, 1) == 1 && channels > 0) {
        name = graph_.Add(name + "_conv", "Conv2D",
                          {name, graph_.Const(RandomFloats({1, 1, channels, channels}, random_))},
                          {{"strides", Attr::Ints({1, 1, 1, 1})}, {"padding", Attr::String("SAME")}});
      }
      parts.push_back(name);
    }
    shape[axis] = total;
    parts.push_back(graph_.Const(Tensor::Scalar(Between(0, 1) == 0 ? axis : axis - rank)));
    graph_.Add("concat", "ConcatV2", parts);
    Shape begin = FilledShape(rank, 0);
    Shape size = shape;
    Shape end = shape;
    Shape step = FilledShape(rank, 1);
    for (int i = 0; i < rank; ++i) {
      if (i != axis && Between(0, 2) != 0) continue;
      begin[i] = Between(0, shape[i] / 2);
      end[i] = begin[i] + (size[i] = Between(shape[i] / 3, shape[i] - begin[i]));
      step[i] = OneOf<int64_t>({1, 1, 2, 3});
    }
    Between(0, 1) == 0 ? graph_.Add("slice", "Slice", {"concat", Sizes(begin), Sizes(size)})
                       : graph_.Add("slice", "StridedSlice", {"concat", Sizes(begin), Sizes(end), Sizes(step)});
    Compare("slice", {"slice", "concat"}, rank == 4 ? 1e-4 : 0);
  }
  EXPECT_GT(on_mkl_["concat"], 60);
  EXPECT_GT(on_mkl_["slice"], 30);
}

TEST_F(Mkl, SlicesOpenPosesStageApart) {
  graph_.Add("concat", "ConcatV2",
             {Fed({1, 23, 23, 38}), Fed({1, 23, 23, 19}), Fed({1, 23, 23, 128}), graph_.Const(Tensor::Scalar(3))});
  graph_.Add("slice", "Slice", {"concat", Sizes({0, 0, 0, 38}), Sizes({-1, -1, -1, 19})});
  const Ran ran = graph_.Run(feeds_, {"slice"}, {.device = "cpu"});
  EXPECT_EQ(Mismatch(ran.outputs[0], feeds_[1].second, 0), "");
  EXPECT_EQ(ran.StepOf("concat").backend, "mkl");
  EXPECT_EQ(ran.StepOf("slice").backend, "mkl");
}

TEST_F(Mkl, Convolutions) {
  for (int draw = 0; draw < 400; ++draw) {
    SCOPED_TRACE(draw);
    Reset();
    const std::string op = OneOf({"Conv2D", "Conv2D", "DepthwiseConv2dNative", "Conv2DBackpropInput", "Conv3D"});
    const bool depthwise = op == "DepthwiseConv2dNative";
    const int64_t groups = op == "Conv2D" ? OneOf({1, 1, 1, 2, 4}) : 1;
    const int64_t in = OneOf({1, 3, 8, 19, 32});
    const int64_t out = depthwise ? OneOf({1, 1, 2}) : OneOf({1, 5, 8, 38}) * groups;
    const int64_t stride = Between(1, 3);
    const int64_t dilation = stride == 1 ? Between(1, 2) : 1;
    Shape image = {Between(1, 2)};
    Shape filter;
    std::vector<int64_t> strides = {1, 1};
    std::vector<int64_t> dilations = {1, 1};
    for (int axis = 0; axis < (op == "Conv3D" ? 3 : 2); ++axis) {
      filter.push_back(OneOf({1, 1, 2, 3, 3, op == "Conv3D" ? 2 : 7}));
      image.push_back(filter[axis] * dilation + Between(0, op == "Conv3D" ? 4 : 12));
      strides.insert(strides.begin() + 1, stride);
      dilations.insert(dilations.begin() + 1, dilation);
    }
    image.push_back(in * groups);
    filter = Concatenated(filter, {in, out});
    const std::string padding = OneOf({"SAME", "VALID", op == "Conv3D" ? "SAME" : "EXPLICIT"});
    AttrMap attrs = {
        {"strides", Attr::Ints(strides)}, {"dilations", Attr::Ints(dilations)}, {"padding", Attr::String(padding)}};
    if (padding == "EXPLICIT") {
      attrs.Set("explicit_paddings",
                Attr::Ints({0, 0, Between(0, 2), Between(0, 2), Between(0, 2), Between(0, 2), 0, 0}));
    }
    if (op == "Conv2DBackpropInput") {
      graph_.Add("forward", "Conv2D", {graph_.Const({DType::kFloat32, image}), graph_.Const({DType::kFloat32, filter})},
                 attrs);
      const Shape values = graph_.Run({}, {"forward"}).outputs[0].shape();
      graph_.Add(op, op, {Sizes(image), Weights(filter), Fed(values)}, attrs);
    } else {
      graph_.Add(op, op, {Fed(image), Weights(filter)}, attrs);
    }
    Compare(WithEpilogue(op), {op}, 1e-4);
  }
  for (const auto& [op, count] : on_mkl_) EXPECT_GT(count, 30) << op;
}

TEST_F(Mkl, MatMuls) {
  for (int draw = 0; draw < 200; ++draw) {
    SCOPED_TRACE(draw);
    Reset();
    const bool batched = draw % 2 == 0;
    const int64_t m = OneOf({1, 7, 64, 150});
    const int64_t k = OneOf({1, 33, 200});
    const int64_t n = OneOf({1, 19, 128, 141});
    const bool flip_a = Between(0, 3) == 0;
    const bool flip_b = Between(0, 1) == 0;
    const Shape a =
        Concatenated(batched ? OneOf<Shape>({{3}, {2, 1}, {}}) : Shape(), flip_a ? Shape{k, m} : Shape{m, k});
    const Shape b = Concatenated(batched ? OneOf<Shape>({{3}, {1}, {}}) : Shape(), flip_b ? Shape{n, k} : Shape{k, n});
    const std::string op = batched ? "BatchMatMulV2" : "MatMul";
    graph_.Add(op, op, {Fed(a), Weights(b)},
               {{batched ? "adj_x" : "transpose_a", Attr::Bool(flip_a)},
                {batched ? "adj_y" : "transpose_b", Attr::Bool(flip_b)}});
    Compare(WithEpilogue(op), {op}, 1e-4);
  }
  for (const auto& [op, count] : on_mkl_) EXPECT_GT(count, 15) << op;
}

TEST_F(Mkl, Pools) {
  for (int draw = 0; draw < 120; ++draw) {
    SCOPED_TRACE(draw);
    Reset();
    const std::string op = OneOf({"MaxPool", "AvgPool", "MaxPool3D", "AvgPool3D"});
    Shape image = {Between(1, 2)};
    std::vector<int64_t> window = {1};
    std::vector<int64_t> strides = {1};
    for (int axis = 0; axis < (op.ends_with("3D") ? 3 : 2); ++axis) {
      window.push_back(Between(1, 4));
      strides.push_back(Between(1, 3));
      image.push_back(window.back() + Between(0, 8));
    }
    image.push_back(OneOf({1, 3, 16, 19}));
    window.push_back(1);
    strides.push_back(1);
    graph_.Add(op, op, {Fed(image)},
               {{"ksize", Attr::Ints(window)},
                {"strides", Attr::Ints(strides)},
                {"padding", Attr::String(OneOf({"SAME", "VALID"}))}});
    Compare(op, {op}, 1e-5);
  }
  for (const auto& [op, count] : on_mkl_) EXPECT_GT(count, 10) << op;
}

TEST_F(Mkl, GivesThePlainKernelsNaNsAndInfinities) {
  feeds_extremes_ = true;
  for (int draw = 0; draw < 200; ++draw) {
    SCOPED_TRACE(draw);
    Reset();
    const std::string op = OneOf({"Conv2D", "DepthwiseConv2dNative", "Conv3D", "MatMul", "MaxPool3D", "AvgPool3D"});
    const bool is_3d = op.ends_with("3D");
    const AttrMap attrs = {{"strides", Attr::Ints(std::vector<int64_t>(is_3d ? 5 : 4, 1))},
                           {"padding", Attr::String("SAME")}};
    const std::string x = Fed(op == "MatMul" ? Shape{40, 24} : is_3d ? Shape{1, 4, 5, 6, 24} : Shape{2, 5, 6, 24});
    if (op == "MatMul") {
      graph_.Add(op, op, {x, Weights({24, 40})});
    } else if (op.ends_with("Pool3D")) {
      AttrMap pool = attrs;
      pool.Set("ksize", Attr::Ints({1, Between(1, 2), Between(1, 2), Between(1, 2), 1}));
      graph_.Add(op, op, {x}, pool);
    } else {
      graph_.Add(op, op, {x, Weights(is_3d ? Shape{2, 3, 3, 24, 8} : Shape{3, 3, 24, op == "Conv2D" ? 8 : 1})}, attrs);
    }
    Compare(WithEpilogue(op), {op}, 1e-4);
  }
  for (const auto& [op, count] : on_mkl_) EXPECT_GT(count, 15) << op;
}

TEST_F(Mkl, LargeConvolutionsAreCutIntoBands) {
  for (int draw = 0; draw < 150; ++draw) {
    SCOPED_TRACE(draw);
    Reset();
    const std::string op = OneOf({"Conv2D", "Conv2DBackpropInput"});
    const int64_t stride = Between(1, 3);
    const int64_t dilation = stride == 1 ? Between(1, 3) : 1;
    const bool is_line = Between(0, 3) == 0;
    const Shape filter = {is_line ? 1 : Between(1, 5), Between(1, 5), 32, 48};
    const Shape image = {Between(1, 3), is_line ? 1 : Between(13, 30), is_line ? Between(300, 700) : 29, 32};
    const AttrMap attrs = {{"strides", Attr::Ints({1, stride, stride, 1})},
                           {"dilations", Attr::Ints({1, dilation, dilation, 1})},
                           {"padding", Attr::String(OneOf({"SAME", "VALID"}))}};
    if (op == "Conv2D") {
      graph_.Add(op, op, {Fed(image), Weights(filter)}, attrs);
    } else {
      const Shape values = WindowSpec(attrs, 2).Convolution(image, filter).output_shape;
      graph_.Add(op, op, {Sizes(image), Weights(filter), Fed(values)}, attrs);
    }
    Compare(op, {op}, 1e-4);
  }
  for (const auto& [op, count] : on_mkl_) EXPECT_GT(count, 50) << op;
}

TEST_F(Mkl, OneCallServesChangingShapes) {
  graph_.Add("conv", "Conv2D", {graph_.Input("x", DType::kFloat32), graph_.Const(RandomFloats({3, 3, 8, 8}, random_))},
             {{"strides", Attr::Ints({1, 1, 1, 1})}, {"padding", Attr::String("SAME")}});
  const Model model = graph_.Load();
  Call fast = Session(model, {.device = "cpu", .disable = {"tuned"}}).Prepare({"x"}, {"conv"});
  Call plain = Session(model, {.device = "cpu", .disable = {"all"}}).Prepare({"x"}, {"conv"});
  for (int run = 0; run < 100; ++run) {
    const Tensor x = RandomFloats({Between(0, 2), Between(1, 5), Between(1, 5), 8}, random_);
    EXPECT_EQ(Mismatch(fast.Run({x})[0], plain.Run({x})[0], 1e-4), "") << x.shape().ToString();
  }
}

}  // namespace
}  // namespace tfmini::test
