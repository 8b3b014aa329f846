// `auto` on a card that has too little memory left. Nothing else may use the card meanwhile.
#include <gmock/gmock.h>

#include "tests/gpu/driver_testing.h"
#include "tests/gpu/gpu_testing.h"
#include "tfmini/custom_op.h"

namespace tfmini::test {
namespace {

constexpr int64_t kMebibyte = 1 << 20;

int64_t FreeBytes() { return ListDevices().gpus[0].free_bytes; }

// Takes all of the card's memory but `left` bytes.
class Ballast {
 public:
  explicit Ballast(int64_t left) {
    for (size_t bytes = size_t{1} << 34; bytes >= 2 * kMebibyte;) {
      void* block = nullptr;
      if (FreeBytes() - left >= static_cast<int64_t>(bytes) && Driver("cuMemAlloc_v2", &block, bytes) == 0) {
        blocks_.push_back(block);
      } else {
        bytes /= 2;
      }
    }
  }
  Ballast(const Ballast&) = delete;
  Ballast& operator=(const Ballast&) = delete;
  ~Ballast() {
    for (void* block : blocks_) Driver("cuMemFree_v2", block);
  }

 private:
  HostContext context_;
  std::vector<void*> blocks_;
};

// Each row of the product takes 32 KiB.
class GpuShortage : public GpuTest {
 protected:
  void AddProduct(const std::string& input) {
    graph_.Add("wide", "MatMul", {input, graph_.Const(RandomFloats({64, 8192}, random_))});
    graph_.Add("y", "Max", {"wide", graph_.Const(Ints({1}))});
  }

  static bool UsesGpu(const Call& call) { return std::ranges::count(call.Explain(), "gpu", &StepInfo::backend) > 0; }

  GraphBuilder graph_;
  std::mt19937 random_{1};
};

TEST_F(GpuShortage, LeavesToTheCpuOnlyTheFeedsThatDoNotFit) {
  AddProduct(graph_.Input("x", DType::kFloat32, Shape{-1, 64}));
  const Model model = graph_.Load();
  Call call = Session(model, {.threads = 1}).Prepare({"x"}, {"y"});
  Call plain = Session(model, {.device = "cpu"}).Prepare({"x"}, {"y"});
  const auto uses_gpu = [&](int64_t rows) {
    const Tensor x = RandomFloats({rows, 64}, random_);
    EXPECT_EQ(Mismatch(call.Run({x})[0], plain.Run({x})[0], 1e-4), "") << rows << " rows";
    return UsesGpu(call);
  };
  EXPECT_TRUE(uses_gpu(1024));
  const int64_t left = 200 * kMebibyte;
  const Ballast ballast(left);
  EXPECT_FALSE(uses_gpu(16384));
  EXPECT_GT(FreeBytes(), left + 16 * kMebibyte) << "the session should give its memory back";
  EXPECT_FALSE(uses_gpu(16384));
  EXPECT_TRUE(uses_gpu(1024));
}

// The less is left, the earlier it is missed: for the result, a library, the weights or the stream.
TEST_F(GpuShortage, IsNoErrorWhereverItIsMet) {
  graph_.Add("square", "MatMul", {graph_.Input("x", DType::kFloat32, Shape{4096, 64}), "x"},
             {{"transpose_a", Attr::Bool(true)}});
  AddProduct(graph_.Add("mixed", "MatMul", {"x", "square"}));
  const NamedTensors feeds = {{"x", RandomFloats({4096, 64}, random_)}};
  const Tensor expected = graph_.Run(feeds, {"y"}, {.device = "cpu"}).outputs[0];
  for (const int64_t mebibytes : {0, 4, 8, 16, 32, 64, 100}) {
    const Ballast ballast(mebibytes * kMebibyte);
    const Ran ran = graph_.Run(feeds, {"y"}, {.threads = 1});
    EXPECT_EQ(Mismatch(ran.outputs[0], expected, 1e-4), "") << mebibytes << " MiB";
    EXPECT_NE(ran.StepOf("wide").backend, "gpu") << mebibytes << " MiB";
  }
  EXPECT_EQ(graph_.Run(feeds, {"y"}, {.threads = 1}).StepOf("wide").backend, "gpu");
}

TEST_F(GpuShortage, NeitherRepeatsNorLosesEffects) {
  const AttrMap scalar = {{"dtype", Attr::Type(DType::kFloat32)}, {"shape", Attr::OfShape(Shape{})}};
  graph_.Add("count", "VariableV2", {}, scalar);
  graph_.Add("init", "Assign", {"count", graph_.Const(Tensor::Scalar(0.0F))});
  graph_.Add("runs", "AssignAdd", {"count", graph_.Const(Tensor::Scalar(1.0F))});
  graph_.Add("printed", "Print", {"runs", "runs"});
  graph_.Add("noise", "RandomUniform", {graph_.Const(Ints({64}))},
             {{"dtype", Attr::Type(DType::kFloat32)}, {"seed", Attr::Int(7)}});
  graph_.Add("scaled", "Mul", {"noise", "printed"});
  const Tensor x = RandomFloats({8192, 64}, random_);
  graph_.Add("shifted", "AddV2", {graph_.Input("x", DType::kFloat32, x.shape()), "scaled"});
  AddProduct(graph_.Add("rows", "Reshape", {"shifted", graph_.Const(Ints({8192, 64}))}));
  const Model model = graph_.Load();
  Session session(model, {.threads = 1});
  Session plain(model, {.device = "cpu"});
  for (Session* each : {&session, &plain}) each->Run({}, {}, {"init"});
  Call call = session.Prepare({"x"}, {"y", "printed"});
  ASSERT_TRUE(UsesGpu(call));
  const Ballast ballast(100 * kMebibyte);
  for (const float run : {1.0F, 2.0F}) {
    const std::vector<Tensor> results = call.Run({x});
    EXPECT_FALSE(UsesGpu(call));
    EXPECT_EQ(*results[1].data<float>(), run);
    EXPECT_EQ(Mismatch(results[0], plain.Run({{"x", x}}, {"y"})[0], 1e-4), "");
    EXPECT_EQ(std::ranges::count(session.TakeMessages(), Message::Kind::kPrint, &Message::kind), 1);
  }
}

TEST_F(GpuShortage, NeverRepeatsAPluginsStep) {
  static int runs = 0;
  LoadOptions options;
  options.ops.push_back(plugin::Op("Count").Output("runs: float").Stateful().Cpu([](plugin::Context& context) {
    *context.Allocate(0, {}).data<float>() = static_cast<float>(++runs);
  }));
  const Tensor x = RandomFloats({8192, 64}, random_);
  graph_.Add("shifted", "AddV2", {graph_.Input("x", DType::kFloat32, x.shape()), graph_.Add("count", "Count")});
  AddProduct(graph_.Add("rows", "Reshape", {"shifted", graph_.Const(Ints({8192, 64}))}));
  Call call = Session(graph_.Load(options), {.threads = 1}).Prepare({"x"}, {"y", "count"});
  const Ballast ballast(100 * kMebibyte);
  EXPECT_THAT(ErrorOf([&] { call.Run({x}); }), testing::HasSubstr("later runs take the CPU"));
  EXPECT_EQ(*call.Run({x})[1].data<float>(), 2);
}

}  // namespace
}  // namespace tfmini::test
