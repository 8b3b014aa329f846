// The values of adapted ops are in tests/data/golden/legacy.pb.gz, but for those that TensorFlow 2.19 cannot judge.
#include "registry/adapt/adapt.h"

#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "registry/opdefs/check_node.h"
#include "registry/opdefs/op_table.h"
#include "registry/opdefs/releases.h"
#include "registry/ops/op_records.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr DType kFloat = DType::kFloat32;

class Adapting : public testing::Test {
 protected:
  Edge Add(const std::string& name, const std::string& op, const std::vector<Edge>& inputs, const AttrMap& attrs = {}) {
    Node node{.name = name, .op = OpNamed(op), .inputs = inputs, .attrs = attrs};
    CheckNode(node, graph_.InputTypes(node), ops_, notes_);
    return {graph_.Add(std::move(node)), 0};
  }
  Edge Input(const std::string& name, DType dtype = kFloat) {
    return Add(name, "Placeholder", {}, {{"dtype", Attr::Type(dtype)}});
  }
  Edge Enter(const std::string& name, Edge value, const std::string& frame) {
    return Add(name, "Enter", {value}, {{"frame_name", Attr::String(frame)}});
  }
  // The node that gives the result.
  const Node& Adapt(Edge result) {
    graph_.fetches = {result};
    graph_.Prune();
    AdaptGraph(graph_, {ops_, 0, notes_});
    return graph_[graph_.fetches[0].node];
  }
  const Node& InputOf(const Node& node, size_t index) { return graph_[node.inputs.at(index).node]; }
  std::vector<std::string> OpsInOrder() const {
    std::vector<std::string> ops;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!graph_[id].op.IsAnyOf({op::kConst, op::kPlaceholder})) ops.emplace_back(graph_[id].op.name());
    }
    return ops;
  }

  const AttrMap channels_first_ = {
      {"data_format", Attr::String("NCHW")}, {"strides", Attr::Ints({1, 1, 2, 3})}, {"padding", Attr::String("SAME")}};
  OpRegistry ops_;
  Notes notes_;
  Graph graph_;
};

TEST(Adaptations, LeadFromKnownOpsToCurrentCanonicalOnes) {
  for (const std::string_view op : AdaptedOpNames()) {
    EXPECT_THAT(ReadTableOp(op), testing::Not(IsEmpty())) << op;
    for (const std::string_view target : AdaptsTo(op)) {
      // Addons took over ops of contrib.
      EXPECT_EQ(kReleases[ReadTableOp(target).at(0).releases.last],
                op.starts_with("Addons>") ? "1.14" : kReleases.back())
          << target;
      EXPECT_THAT(AdaptsTo(target), IsEmpty()) << target;
    }
  }
}

TEST_F(Adapting, KeepsTheNameAndRecordsTheChange) {
  const Edge taken = Input("g/Const");
  const Node& gather = Adapt(Add("g", "Gather", {taken, Input("i", DType::kInt32)}));
  EXPECT_EQ(gather.name, "g");
  EXPECT_EQ(gather.op.name(), "GatherV2");
  EXPECT_EQ(gather.attrs.Int("batch_dims"), 0);
  EXPECT_FALSE(gather.attrs.Has("validate_indices"));
  EXPECT_EQ(InputOf(gather, 2).name, "g/Const_1");
  EXPECT_THAT(notes_.adaptations(),
              ElementsAre(AllOf(Field(&Finding::op, "Gather"), Field(&Finding::text, "runs as GatherV2"))));
}

TEST_F(Adapting, AddStaysOnStrings) {
  const Edge text = Input("text", DType::kString);
  EXPECT_EQ(Adapt(Add("y", "Add", {text, text})).op.name(), "Add");
  EXPECT_THAT(notes_.adaptations(), IsEmpty());
}

TEST_F(Adapting, NewConstantsLieInTheLoopOfTheirNode) {
  const Edge outer = Enter("outer", Input("x"), "a");
  const Edge after_inner = Add("exit", "Exit", {Enter("inner", outer, "b")});
  const Node& gather = Adapt(Add("g", "Gather", {after_inner, Enter("i", Input("j", DType::kInt32), "a")}));
  ASSERT_EQ(InputOf(gather, 2).after.size(), 1);
  EXPECT_EQ(graph_[InputOf(gather, 2).after[0].node].name, "outer");
}

TEST_F(Adapting, ChannelsFirstNodesInARowShareTheirTransposes) {
  const Edge conv = Add("conv", "Conv2D", {Input("x"), Input("w")}, channels_first_);
  const Node& last = Adapt(Add("y", "BiasAdd", {conv, Input("b")}, {{"data_format", Attr::String("NCHW")}}));
  EXPECT_THAT(OpsInOrder(), ElementsAre("Transpose", "Conv2D", "BiasAdd", "Transpose"));
  EXPECT_EQ(last.name, "y");
  EXPECT_THAT(InputOf(InputOf(last, 0), 0).attrs.Ints("strides"), ElementsAre(1, 2, 3, 1));
}

TEST_F(Adapting, RefusesAShortChannelsFirstAttr) {
  AttrMap attrs = channels_first_;
  attrs.Set("dilations", Attr::Ints({1}));
  const Edge conv = Add("conv", "Conv2D", {Input("x"), Input("w")}, attrs);
  EXPECT_EQ(ErrorOf([&] { Adapt(conv); }), "node 'conv' (Conv2D): attr 'dilations' is [1], but needs 4 values");
}

TEST_F(Adapting, UnfusesChannelsFirstUnderUniqueNames) {
  AttrMap attrs = channels_first_;
  attrs.Set("num_args", Attr::Int(1));
  attrs.Set("fused_ops", Attr::Strings({"BiasAdd", "Relu"}));
  const Edge bias = graph_.AddConst("b", Floats({1}));
  EXPECT_EQ(Adapt(Add("y", "_FusedConv2D", {Input("x"), Input("w"), bias}, attrs)).name, "y");
  EXPECT_THAT(OpsInOrder(), ElementsAre("Transpose", "Conv2D", "BiasAdd", "Transpose", "Relu"));
  std::set<std::string> names;
  for (NodeId id = 0; id < graph_.size(); ++id) EXPECT_TRUE(names.insert(graph_[id].name).second) << graph_[id].name;
}

TEST_F(Adapting, RefusesWhatItCannotUnfuse) {
  const auto refusal = [this](const std::vector<std::string>& fused_ops) {
    graph_ = {};
    const Edge x = Input("x");
    return ErrorOf([&] { Adapt(Add("y", "_FusedMatMul", {x, x, x}, {{"fused_ops", Attr::Strings(fused_ops)}})); });
  };
  EXPECT_THAT(refusal({"BiasAdd", "Wiggle"}), AllOf(HasSubstr("node 'y' (_FusedMatMul)"), HasSubstr("'Wiggle'")));
  EXPECT_THAT(refusal({"FusedBatchNorm"}), HasSubstr("more than 1 arguments"));
  EXPECT_THAT(refusal({"Relu"}), HasSubstr("takes 0 arguments, not 1"));
}

TEST_F(Adapting, StringHandlesBecomeResourcesAlongTheirWay) {
  const Edge array = Add("array", "TensorArrayV2", {Input("n", DType::kInt32)}, {{"dtype", Attr::Type(kFloat)}});
  const Edge taken = Add("switch", "Switch", {Add("same", "Identity", {array}), Input("p", DType::kBool)});
  const Node& size = Adapt(Add("size", "TensorArraySizeV2", {{taken.node, 1}, Input("flow")}));
  EXPECT_EQ(size.op.name(), "TensorArraySizeV3");
  EXPECT_THAT(InputOf(size, 0).types, ElementsAre(DType::kResource, DType::kResource));
}

TEST_F(Adapting, RefusesToReadAHandleAsText) {
  const Edge array = Add("array", "TensorArrayV2", {Input("n", DType::kInt32)}, {{"dtype", Attr::Type(kFloat)}});
  const Edge length = Add("length", "StringLength", {array});
  EXPECT_THAT(ErrorOf([&] { Adapt(length); }), AllOf(HasSubstr("'length'"), HasSubstr("as a string")));
}

TEST_F(Adapting, RefusesAnOldSignatureThatHasNoAdaptation) {
  const Edge replicas = Add("sum", "CrossReplicaSum", {Input("x")});
  EXPECT_THAT(ErrorOf([&] { Adapt(replicas); }), HasSubstr("old signature"));
}

TEST(DeclaredShapes, AnEmptyOneIsLooseOnlyInAnOldPlaceholder) {
  const AttrMap empty = {{"shape", Attr::OfShape(Shape())}};
  EXPECT_EQ(DeclaredShape({"x", "Placeholder", {}, empty}, 21), std::nullopt);
  EXPECT_EQ(DeclaredShape({"x", "Placeholder", {}, empty}, 22), Shape());
  EXPECT_EQ(DeclaredShape({"x", "PlaceholderV2", {}, empty}, 21), Shape());
  EXPECT_EQ(DeclaredShape({"x", "Placeholder"}, 22), std::nullopt);
}

// The answer is TensorFlow 1.3's.
TEST(OldSignatures, GatherTreeHasALengthForEachBeam) {
  std::vector<int32_t> steps(18);
  std::iota(steps.begin(), steps.end(), 1);
  const Tensor parents = Tensor::From<int32_t>({3, 2, 3}, {0, 0, 0, 0, 0, 0, 0, 1, 1, 2, 0, 1, 2, 1, 0, 1, 1, 2});
  GraphBuilder graph;
  graph.Add("y", "GatherTree",
            {graph.Input("steps", DType::kInt32), graph.Const(parents),
             graph.Const(Tensor::From<int32_t>({2, 3}, {3, 2, 3, 1, 3, 0}))});
  const Tensor beams = graph.Run({{"steps", Tensor::From({3, 2, 3}, steps)}}, {"y"}).outputs[0];
  EXPECT_EQ(beams.shape(), (Shape{3, 2, 3}));
  EXPECT_THAT(beams.ToVector<int32_t>(), ElementsAre(2, 2, 1, 4, 4, -1, 9, 8, 7, -1, 11, -1, 13, -1, 15, -1, 17, -1));
}

// The answer is TensorFlow 1.1's.
TEST(OldSignatures, ImageProjectiveTransformTakesTheNearestPixel) {
  GraphBuilder graph;
  const Tensor shift = Tensor::From<float>({1, 8}, {1, 0, 0.6F, 0, 1, 0.3F, 0, 0});
  graph.Add("y", "ImageProjectiveTransform", {graph.Input("x", kFloat), graph.Const(shift)});
  const Ran ran = graph.Run({{"x", Tensor::From<float>({1, 2, 3, 1}, {1, 2, 3, 4, 5, 6})}}, {"y"});
  EXPECT_THAT(ran.outputs[0].ToVector<float>(), ElementsAre(2, 3, 0, 5, 6, 0));
}

TEST(OldSignatures, ADenseHashTableNeedsNoDeletedKey) {
  const std::pair<Tensor, Tensor> empty_and_used_keys[] = {
      {Tensor::Scalar<int64_t>(-1), Tensor::From<int64_t>({2}, {0, -2})},
      {Tensor::Scalar<std::string>(""), Tensor::From<std::string>({2}, {"a", "b"})}};
  for (const auto& [empty_key, used] : empty_and_used_keys) {
    GraphBuilder graph;
    graph.Add("table", "MutableDenseHashTableV2", {graph.Const(empty_key)}, {{"value_dtype", Attr::Type(kFloat)}});
    graph.Add("insert", "LookupTableInsertV2", {"table", graph.Const(used, "keys"), graph.Const(Floats({7, 8}))});
    graph.Add("y", "LookupTableFindV2", {"table", "keys", graph.Const(Tensor::Scalar(0.0F)), "^insert"});
    EXPECT_THAT(graph.Run({}, {"y"}).outputs[0].ToVector<float>(), ElementsAre(7, 8)) << DTypeName(used.dtype());
  }
}

}  // namespace
}  // namespace tfmini::test
