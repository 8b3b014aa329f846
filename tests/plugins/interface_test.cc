// tfmini/plugin.h and tfmini/custom_op.h: loading, what a kernel can do, and what it can get wrong.
#include "core/device.h"
#include "runtime/devices/module.h"
#include "tests/cli/command_testing.h"
#include "tests/plugins/plugin_testing.h"
#include "tfmini/custom_op.h"

namespace tfmini::test {
namespace {

using plugin::Context;
using plugin::Op;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string Fixture(const std::string& name) { return TFMINI_BINARY_DIR "/tests/plugins/lib" + name + ".so"; }

std::string LoadError(const LoadOptions& options) {
  return ErrorOf([&] { OneNode("Custom").Load(options); });
}

Op Custom() { return Op("Custom").Input("x: int32").Output("y: int32"); }

std::string RunError(const Op& op) {
  return ErrorOf([&] { RunModel(OneNode("Custom").Load({.ops = {op}}), {{"x", Ints({1, 2})}}, {"y"}); });
}

void GiveSeven(Context& context) { *context.Allocate(0, {}).data<float>() = 7; }

class Loading : public CommandTest {};

TEST_F(Loading, RefusesWhatIsNoPlugin) {
  EXPECT_THAT(LoadError({.plugins = {Path("absent.so")}}), AllOf(HasSubstr("absent.so"), HasSubstr("No such file")));
  EXPECT_THAT(LoadError({.plugins = {Path("absent.cu")}}), AllOf(HasSubstr("absent.cu"), HasSubstr("No such file")));
  EXPECT_THAT(LoadError({.plugins = {Write("text.so", std::string(999, 'x'))}}), HasSubstr("no shared library"));
  EXPECT_THAT(LoadError({.plugins = {Write("cut.so", ReadBytes(kAddOneLibrary).substr(0, 5000))}}),
              HasSubstr("cut off"));
  EXPECT_THAT(LoadError({.plugins = {Fixture("no_plugin")}}),
              AllOf(HasSubstr("libno_plugin.so"), HasSubstr("no tfmini plug-in")));
}

TEST_F(Loading, RefusesANewerAbi) {
  EXPECT_THAT(LoadError({.plugins = {Fixture("newer_abi")}}),
              AllOf(HasSubstr("built for plug-in ABI " + std::to_string(TFMINI_PLUGIN_ABI + 1)), HasSubstr("update")));
}

TEST_F(Loading, RefusesABadSpecString) {
  EXPECT_THAT(LoadError({.ops = {Op("Custom").Input("x int32")}}), HasSubstr("op Custom, spec \"x int32\""));
  EXPECT_THAT(LoadError({.ops = {Custom().Attr("T: {flaot}")}}), HasSubstr("flaot"));
  EXPECT_THAT(LoadError({.ops = {Custom().Cpu(GiveSeven, "T: int")}}), HasSubstr("a set of types"));
  EXPECT_THAT(LoadError({.ops = {Custom().Cpu(GiveSeven, "U: {float}")}}), HasSubstr("'U', which is no type attr"));
}

TEST_F(Loading, RefusesKernelsThatCouldNeverRun) {
  EXPECT_THAT(LoadError({.ops = {Op("Custom").Cpu(GiveSeven)}}), HasSubstr("no OpDef"));
  EXPECT_THAT(LoadError({.ops = {Op("Identity").Cpu(GiveSeven)}}), HasSubstr("graph's structure"));
  EXPECT_THAT(LoadError({.ops = {Op("Assign").Cpu(GiveSeven)}}), HasSubstr("is a reference"));
}

TEST_F(Loading, RefusesMisuseOfTheTable) {
  using Entry = void (*)(const TfminiApi*, TfminiContext*);
  const auto error = [](Entry entry) { return LoadError({.ops = {entry}}); };
  EXPECT_THAT(error([](const TfminiApi* api, TfminiContext* context) { api->add_op(context, nullptr); }),
              HasSubstr("NULL"));
  EXPECT_THAT(error([](const TfminiApi* api, TfminiContext* context) {
                const TfminiKernel unsized{.op = "Relu"};
                api->add_kernel(context, &unsized);
              }),
              HasSubstr("struct_size"));
  EXPECT_THAT(error([](const TfminiApi* api, TfminiContext* context) { api->input(context, 0); }),
              HasSubstr("only for a kernel"));
  EXPECT_THAT(error([](const TfminiApi*, TfminiContext*) { throw 1; }), HasSubstr("exception"));
}

TEST_F(Loading, TheCommandTakesSeveralPlugins) {
  model_ = TFMINI_SOURCE_DIR "/examples/add_one/graph.pbtxt";
  const NamedTensors saved = Saved({"--plugin", kSampleLibrary, "--plugin", kAddOneLibrary, "--input", "x=[1,2]"});
  EXPECT_THAT(saved[0].second.ToVector<int32_t>(), ElementsAre(2, 3));
  ExpectRefusal({"--input", "x=[1]", "--output", "y"}, 1, "--plugin");
  ExpectRefusal({"--plugin", Fixture("no_plugin")}, 1, "no tfmini plug-in");
}

TEST_F(Loading, AnOpWithOnlyAnOpDefAsksForAPlugin) {
  EXPECT_THAT(RunError(Custom()), AllOf(HasSubstr("op Custom"), HasSubstr("LoadOptions::plugins")));
}

TEST_F(Loading, AKernelCanServeTheOpDefOfAnOpList) {
  const std::string list =
      Write("ops.pbtxt",
            "op { name: 'Custom' input_arg { name: 'x' type: DT_INT32 } output_arg { name: 'y' type: DT_FLOAT } }");
  const Op op = Op("Custom").Shape([](Context& context) { context.SetOutputShape(0, {}); }).Cpu(GiveSeven);
  const Model model = OneNode("Custom").Load({.op_lists = {list}, .ops = {op}});
  EXPECT_THAT(test::RunModel(model, {{"x", Ints({1})}}, {"y"}).outputs[0].ToVector<float>(), ElementsAre(7));
}

TEST_F(Loading, InspectAndFreezeKnowTheOp) {
  const Model model = OneNode("AddOne").Load({.plugins = {kAddOneLibrary}});
  EXPECT_THAT(model.Inspect().missing_ops, IsEmpty());
  model.Freeze(Path("frozen.pb"), {"x"}, {"y"});
  EXPECT_EQ(Model::Load(Path("frozen.pb")).Inspect().missing_ops.at(0).op, "AddOne");
}

TEST(FirstAbi, APluginBuiltAgainstTheFrozenHeaderRuns) {
  GraphBuilder graph;
  graph.Add("all", "Everything", {graph.Input("x", DType::kInt32), graph.Const(Tensor::Scalar<std::string>("word"))},
            {{"table", Attr::OfTensor(StoredTensor::Of(Ints({42})))}});
  Session session(graph.Load({.plugins = {Fixture("abi1")}}));
  const auto run = [&](const Tensor& x) { return session.Run({{"x", x}}, {"all:0", "all:1", "all:2"}); };
  EXPECT_EQ(ErrorOf([&] { run(Ints({})); }), "node 'all' (Everything): there is nothing to double");
  const std::vector<Tensor> outputs = run(Tensor::From<int32_t>({1, 2}, {3, 4}));
  EXPECT_THAT(outputs[0].ToVector<int32_t>(), ElementsAre(6, 8));
  EXPECT_EQ(outputs[1].shape(), Shape({2}));
  EXPECT_THAT(outputs[1].ToVector<int32_t>(), ElementsAre(3, 4));
  EXPECT_THAT(outputs[2].ToVector<std::string>(), ElementsAre("hello all 2>3 a;b/3 0.5 2:4 1:7 42 word #1"));
  EXPECT_EQ(session.TakeMessages().at(0).text, "node 'all': a warning");
}

TEST(PluginKernel, AFailureLeavesTheSessionUsable) {
  const Op op = Custom().Cpu([](Context& context) {
    context.Forward(0, 0, context.input(0).shape());
    plugin::Require(context.input(0).size() == 1, "one value, please {}");
  });
  Session session(OneNode("Custom").Load({.ops = {op}}));
  EXPECT_EQ(ErrorOf([&] { session.Run({{"x", Ints({1, 2})}}, {"y"}); }), "node 'y' (Custom): one value, please {}");
  EXPECT_THAT(session.Run({{"x", Ints({5})}}, {"y"})[0].ToVector<int32_t>(), ElementsAre(5));
}

TEST(PluginKernel, AnOutputThatWasNeverSetIsAnError) {
  EXPECT_EQ(RunError(Custom().Cpu([](Context&) {})), "node 'y' (Custom): the plug-in's kernel never set output 0");
  EXPECT_THAT(RunError(Custom().Shape(plugin::UnchangedShape).Cpu([](Context&) {})), HasSubstr("never set output 0"));
}

TEST(PluginKernel, AnOutputOfTheWrongTypeOrShapeIsAnError) {
  EXPECT_THAT(RunError(Custom().Cpu(GiveSeven)), HasSubstr("type number 3 as one of type number 1"));
  EXPECT_THAT(RunError(Op("Custom").Input("x: int32").Output("y: float").Cpu([](Context& c) { c.Forward(0, 0, {2}); })),
              HasSubstr("output 0 must be float32"));
  EXPECT_THAT(RunError(Custom().Cpu([](Context& c) { c.Forward(0, 0, {3}); })), HasSubstr("which is int32 [2]"));
  EXPECT_THAT(RunError(Custom().Shape(plugin::UnchangedShape).Cpu([](Context& c) { c.Allocate(0, {3}); })),
              HasSubstr("shape [3], but its shape function gave [2]"));
}

TEST(PluginKernel, BadRequestsAreErrors) {
  const auto error = [](void (*compute)(Context&)) { return RunError(Custom().Cpu(compute)); };
  EXPECT_THAT(error([](Context& c) { c.input(1); }), HasSubstr("input 1, but there are 1"));
  EXPECT_THAT(error([](Context& c) { c.output(0); }), HasSubstr("no shape function"));
  EXPECT_THAT(error([](Context& c) { c.Allocate(0, {-4}); }), HasSubstr("-4"));
  EXPECT_THAT(error([](Context& c) { c.Allocate(0, {}), c.Allocate(0, {}); }), HasSubstr("twice"));
  EXPECT_THAT(error([](Context& c) { c.Int("size"); }), HasSubstr("attr 'size'"));
  EXPECT_THAT(error([](Context& c) { c.GetString(c.input(0), 0); }), HasSubstr("int32 as strings"));
  EXPECT_THAT(error([](Context& c) { c.SetOutputShape(0, {}); }), HasSubstr("outside a shape function"));
  EXPECT_THAT(error([](Context& c) { c.Scratch<double>(SIZE_MAX); }), HasSubstr("node 'y'"));
  EXPECT_THAT(
      error([](Context& c) { c.ParallelFor(64, 1e9, [](int64_t, int64_t) { throw std::runtime_error("in body"); }); }),
      HasSubstr("in body"));
}

TEST(PluginKernel, ATypeWithoutAKernelIsExplained) {
  EXPECT_THAT(RunError(Op("Custom").Input("x: T").Output("y: T").Attr("T: type").Cpu(GiveSeven, "T: {float}")),
              HasSubstr("does not take T = int32"));
}

TEST(PluginKernel, StateBelongsToTheSessionAndEndsWithIt) {
  const auto token = std::make_shared<int>();
  GraphBuilder graph = OneNode("Custom");
  graph.Add("z", "Identity", {"y"});
  const Op counter = Custom().Stateful().Cpu(
      [token, runs = 0](Context& context) mutable { *context.Allocate(0, {}).data<int32_t>() = ++runs; });
  const auto count = [](Session& session, const char* name) {
    return *session.Run({{"x", Ints({0})}}, {name})[0].data<int32_t>();
  };
  const auto holders = token.use_count();
  {
    const Model model = graph.Load({.ops = {counter}});
    Session first(model);
    Session second(model);
    EXPECT_EQ(count(first, "y"), 1);
    EXPECT_EQ(count(first, "z"), 2);
    EXPECT_EQ(count(second, "y"), 1);
    EXPECT_EQ(count(first, "y"), 3);
  }
  EXPECT_EQ(token.use_count(), holders);
}

// Relu(Add(MatMul(x, [[2]]), [1])), which the built-in passes make one step, or a constant.
Ran RunLayer(const LoadOptions& options, bool constant_input = false, const std::string& device = "cpu") {
  GraphBuilder graph;
  const Tensor three = Tensor::From<float>({1, 1}, {3});
  graph.Input("x", DType::kFloat32);
  graph.Add("product", "MatMul",
            {constant_input ? graph.Const(three) : "x", graph.Const(Tensor::From<float>({1, 1}, {2}))});
  graph.Add("sum", "Add", {"product", graph.Const(Floats({1}))});
  graph.Add("y", "Relu", {"sum"});
  return RunModel(graph.Load(options), {{"x", three}}, {"y"}, {.device = device});
}

TEST(Replacement, NoAdaptationOrPassBypassesIt) {
  const auto hundred = [](Context& context) { *context.Allocate(0, {1, 1}).data<float>() = 100; };
  for (const bool constant_input : {false, true}) {
    for (const auto& [op, node] : {std::pair("MatMul", "product"), {"Add", "sum"}, {"AddV2", "sum"}, {"Relu", "y"}}) {
      const Ran ran = RunLayer({.ops = {Op(op).Cpu(hundred)}}, constant_input);
      EXPECT_THAT(ran.outputs[0].ToVector<float>(), ElementsAre(op == std::string("MatMul") ? 101 : 100)) << op;
      EXPECT_EQ(ran.StepOf(node).op, op);
      ExpectPluginStep(ran.StepOf(node), "cpu");
    }
  }
  EXPECT_THAT(RunLayer({}).outputs[0].ToVector<float>(), ElementsAre(7)) << "another model is affected";
}

TEST(Replacement, OtherTypesAndDevicesKeepTheBuiltInKernel) {
  const auto never = [](Context&) { FAIL(); };
  for (const Op& op : {Op("Add").Cpu(never, "T: {double}"), Op("Add").Gpu(never)}) {
    EXPECT_THAT(RunLayer({.ops = {op}}).outputs[0].ToVector<float>(), ElementsAre(7));
  }
}

TEST(GpuOnlyOp, SaysWhyItCannotRun) {
  const Model model = OneNode("AddOne").Load({.plugins = {kAddOneSource}});
  const auto error = [&](const char* device) {
    return ErrorOf([&] { RunModel(model, {{"x", Ints({1})}}, {"y"}, {.device = device}); });
  };
  EXPECT_THAT(error("cpu"), AllOf(HasSubstr("node 'y' (AddOne)"), HasSubstr("only a GPU kernel"),
                                  HasSubstr("SessionOptions::device")));
  EXPECT_THAT(error("auto"), HasSubstr(HasGpu() ? "no error" : "only a GPU kernel for it, and no GPU is usable: "));
}

TEST(GpuKernel, GetsItsStreamScratchAndHostInputs) {
  if (!HasGpu()) GTEST_SKIP() << "there is no GPU";
  const auto compute = [](Context& context) {
    EXPECT_NE(context.stream(), nullptr);
    EXPECT_TRUE(context.input(0).on_gpu());
    ASSERT_FALSE(context.input(1).on_gpu());
    Device& device = LoadGpuBackend().Open(0);
    int32_t* scratch = context.Scratch<int32_t>(1);
    device.Copy(context.input(1).data<int32_t>(), scratch, sizeof *scratch);
    device.Copy(scratch, context.Allocate(0, {1}).data<int32_t>(), sizeof *scratch);
    EXPECT_TRUE(context.output(0).on_gpu());
  };
  GraphBuilder graph;
  graph.Add("y", "Custom", {graph.Input("x", DType::kInt32), graph.Const(Ints({9}))});
  const Model model = graph.Load({.ops = {Custom().Input("k: int32").Gpu(compute, "", {1})}});
  EXPECT_THAT(RunModel(model, {{"x", Ints({1})}}, {"y"}).outputs[0].ToVector<int32_t>(), ElementsAre(9));
}

TEST(GpuKernel, ReplacesABuiltInOne) {
  if (!HasGpu()) GTEST_SKIP() << "there is no GPU";
  const Ran ran = RunLayer({.ops = {Op("Add").Gpu([](Context& c) { c.Forward(0, 0, {1, 1}); })}}, false, "gpu");
  EXPECT_THAT(ran.outputs[0].ToVector<float>(), ElementsAre(6));
  ExpectPluginStep(ran.StepOf("sum"), "gpu");
}

}  // namespace
}  // namespace tfmini::test
