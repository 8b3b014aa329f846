// A C++17 program of release 0.1 that uses all of tfmini/custom_op.h.
#include <gmock/gmock.h>
#include <tfmini/custom_op.h>
#include <tfmini/tfmini.h>

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using tfmini::Tensor;
using tfmini::plugin::Context;
using tfmini::plugin::Dims;
using tfmini::plugin::InputTensor;
using tfmini::plugin::Op;
using tfmini::plugin::OutputTensor;

tfmini::Session SessionWith(const Op& op, const std::string& type, const std::string& attrs = "") {
  const std::string graph = "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: " + type +
                            " } } } node { name: 'y' op: 'Own' input: 'x' " + attrs + " }";
  tfmini::LoadOptions load;
  load.ops.emplace_back(op);
  tfmini::SessionOptions options;
  options.device = "cpu";
  return tfmini::Session(tfmini::Model::FromBytes(graph.data(), graph.size(), load), options);
}

class Scale {
 public:
  explicit Scale(Context& context) : factor_(context.Float("factor")) {
    EXPECT_TRUE(context.node_name() == "y" && context.input_count() == 1 && context.output_count() == 1);
    EXPECT_TRUE(context.Int("count") == 3 && context.Bool("flag") && context.String("mode") == "fast");
    EXPECT_EQ(context.Type("T"), tfmini::plugin::TypeOf<float>::value);
    EXPECT_TRUE(context.AttrCount("sizes") == 2 && context.Int("sizes", 1) == 5);
    EXPECT_THAT(context.Ints("sizes"), ElementsAre(4, 5));
    Dims shape;
    EXPECT_TRUE(context.ShapeAttr("shape", shape) && shape == Dims{6});
    EXPECT_EQ(*context.TensorAttr("table").data<int32_t>(), 9);
  }

  void Compute(Context& context) const {
    const InputTensor x = context.input(0);
    tfmini::plugin::Require(x.rank() == 1, "no vector: " + x.ShapeText());
    EXPECT_TRUE(x.dtype() == TFMINI_FLOAT32 && !x.on_gpu() && x.dim(-1) == x.size() && x.get()->data == x.raw_data());
    const OutputTensor y = context.output(0);
    auto* factor = context.Scratch<float>(1);
    *factor = factor_;
    context.ParallelFor(x.size(), 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) y.data<float>()[i] = *factor * x.data<float>()[i];
    });
    context.Warn("scaled");
  }

 private:
  float factor_;
};

TEST(CustomOps, AClassReadsAttrs) {
  Op op("Own");
  op.Input("x: T").Output("y: T").Attr("T: {float}").Attr("factor: float = 2").Attr("count: int = 3");
  op.Attr("flag: bool = true").Attr("mode: string = 'fast'").Attr("sizes: list(int) = [4, 5]");
  op.Attr("shape: shape").Attr("table: tensor").Shape(tfmini::plugin::UnchangedShape);
  op.Cpu<Scale>("T: {float}").Gpu<Scale>("T: {float}", {0});
  tfmini::Session session = SessionWith(op, "DT_FLOAT",
                                        "attr { key: 'shape' value { shape { dim { size: 6 } } } } "
                                        "attr { key: 'table' value { tensor { dtype: DT_INT32 int_val: 9 } } }");
  EXPECT_THAT(session.Run({{"x", Tensor::From<float>({2}, {1, 2})}}, {"y"})[0].ToVector<float>(), ElementsAre(2, 4));
  EXPECT_THAT(session.TakeMessages().at(0).text, HasSubstr("scaled"));
  const auto run_scalar = [&] { session.Run({{"x", Tensor::Scalar(1.0F)}}, {"y"}); };
  EXPECT_THAT(run_scalar, testing::ThrowsMessage<tfmini::Error>(HasSubstr("no vector: []")));
}

TEST(CustomOps, ALambdaKeepsStateAndWritesStrings) {
  const Op::Function count = [runs = 0](Context& context) mutable {
    const tfmini::plugin::TensorView<const void> x = context.input(0);
    context.SetString(context.Allocate(0, x.shape()), 0, context.GetString(x, 0) + std::to_string(++runs));
  };
  tfmini::Session session =
      SessionWith(Op("Own").Input("x: string").Output("y: string").Stateful().Cpu(count), "DT_STRING");
  for (const char* expected : {"a1", "a2"}) {
    EXPECT_THAT(session.Run({{"x", Tensor::Scalar("a")}}, {"y"})[0].ToVector<std::string>(), ElementsAre(expected));
  }
}

TEST(CustomOps, AnInputIsForwardedUnderAnotherShape) {
  Op op("Own");
  op.Input("x: int32").Output("y: int32");
  op.Shape([](Context& context) { context.Guard([&] { context.SetOutputShape(0, {1, context.input(0).dim(0)}); }); });
  op.Cpu([](Context& context) { context.Forward(0, 0, {1, context.input(0).size()}); });
  op.Gpu([](Context& context) { EXPECT_NE(context.stream(), nullptr); });
  const Tensor y = SessionWith(op, "DT_INT32").Run({{"x", Tensor::From<int32_t>({2}, {7, 8})}}, {"y"})[0];
  EXPECT_EQ(y.shape(), tfmini::Shape({1, 2}));
  EXPECT_THAT(y.ToVector<int32_t>(), ElementsAre(7, 8));
}

}  // namespace
