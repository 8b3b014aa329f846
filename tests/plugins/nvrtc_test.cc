// Custom ops as CUDA sources. All but running them works without a GPU.
#include "registry/opdefs/complete_attrs.h"
#include "runtime/plugins/nvrtc/compiler.h"
#include "runtime/plugins/nvrtc/places.h"
#include "runtime/plugins/nvrtc/unit.h"
#include "tests/io/file_testing.h"
#include "tests/plugins/plugin_testing.h"

namespace tfmini::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr char kHead[] = "#pragma tfmini op Custom\n#pragma tfmini input x: int32\n#pragma tfmini output y: int32\n";

constexpr char kEveryAttr[] = R"(#pragma tfmini op Custom
#pragma tfmini attr T: {half, float}
#pragma tfmini attr times: int = 2
#pragma tfmini attr scale: float = 0.5
#pragma tfmini attr flip: bool = true
#pragma tfmini attr mode: string = 'a // b'  // A comment.
#pragma tfmini attr steps: list(int) = [-3, 4]
#pragma tfmini attr weights: list(float) = [0.25]
#pragma tfmini attr none: list(int) = []
#pragma tfmini input x: T [n]
#pragma tfmini output y: float [times, n]
#pragma tfmini block 32
#pragma tfmini option -DTEN=10
TFMINI_KERNEL(i) {
  const T value = x[flip ? n - 1 - i % n : i % n];
  y[i] = float(value) * scale + steps[i / n] + weights[0] + none.size() + (mode == "a // b" && mode != "a" ? TEN : 0);
})";

std::string ParseError(const std::string& text) {
  return ErrorOf([&] { ParseSourceOp("op.cu", text); });
}

TEST(CudaSource, AFaultInAPragmaShowsItsLine) {
  const std::string head = kHead;
  EXPECT_THAT(ParseError("int x;"), HasSubstr("no line '#pragma tfmini op NAME'"));
  EXPECT_THAT(ParseError("#pragma tfmini op Custom"), HasSubstr("output"));
  for (const auto& [line, text] : {std::pair("inptu z: float", "not 'inptu'"),
                                   {"op Second", "one op"},
                                   {"input z: flaot", "flaot"},
                                   {"attr k int", "k int"},
                                   {"output z: float [n]", "'n' is no int attr"},
                                   {"output z: float [...]", "'...'"},
                                   {"input z: float [..., ...]", "only one"},
                                   {"input z: float [a, b", "op.cu"},
                                   {"input z: float [y_size]", "names two things"},
                                   {"threads (1 + 2", "')'"},
                                   {"block 2048", "2048"}}) {
    EXPECT_THAT(ParseError(head + "#pragma tfmini " + line), AllOf(HasSubstr("op.cu("), HasSubstr(text))) << line;
  }
  EXPECT_THAT(ParseError(head + "\n#pragma tfmini block 0"), HasSubstr("op.cu(5)"));
}

TEST(CudaSource, PatternsCheckInputsAndShapeOutputs) {
  const SourceOp op = ParseSourceOp("op.cu", R"(
    #pragma tfmini op Custom
    #pragma tfmini attr k: int
    #pragma tfmini input a: float [n, ..., m]
    #pragma tfmini input b: float [..., 2 * n]
    #pragma tfmini output c: float [(m + k - 1) / k, ..., m % 4 - 1 - 1]
    #pragma tfmini output d: float
    #pragma tfmini threads b_size + c_size)");
  SourceLaunch launch;
  const auto plan = [&](int64_t k, const std::vector<Shape>& inputs) {
    return ErrorOf([&] { PlanLaunch(op, {{"k", Attr::Int(k)}}, inputs, launch); });
  };
  ASSERT_EQ(plan(2, {{3, 5, 6, 7}, {5, 6, 6}}), "no error");
  EXPECT_THAT(launch.outputs, ElementsAre(Shape{4, 5, 6, 1}, Shape{3, 5, 6, 7}));
  EXPECT_EQ(launch.threads, 180 + 120);
  EXPECT_EQ(plan(2, {{3, 7}, {5}}), "input 'b' has shape [5], which does not fit [..., 2 * n]; 'a' has [3,7]");
  EXPECT_THAT(plan(2, {{3, 1, 7}, {2, 6}}), HasSubstr("input 'b'"));
  EXPECT_THAT(plan(2, {{3}, {6}}), HasSubstr("input 'a'"));
  EXPECT_THAT(plan(0, {{3, 7}, {6}}), HasSubstr("by 0"));
  EXPECT_THAT(plan(2, {{3, 4}, {6}}), HasSubstr("-2"));
}

using NvrtcFiles = FolderTest;

TEST_F(NvrtcFiles, AreOfNoLaterReleaseThanTheDriver) {
  if (std::getenv("TFMINI_NVRTC") != nullptr) GTEST_SKIP() << "TFMINI_NVRTC names the file";
  const std::vector<std::string> for_12 = NvrtcPlaces(12, "/site/tfmini/lib");
  EXPECT_THAT(for_12, testing::Each(testing::EndsWith(".so.12")));
  EXPECT_THAT(for_12, testing::Contains("/site/nvidia/cuda_nvrtc/lib/libnvrtc.so.12"));
  const std::vector<std::string> for_13 = NvrtcPlaces(13, "/site/tfmini/lib");
  EXPECT_EQ(for_13[0], "libnvrtc.so.13");
  EXPECT_THAT(for_13, testing::IsSupersetOf({"/site/nvidia/cu13/lib/libnvrtc.so.13", "libnvrtc.so.12"}));
}

TEST_F(NvrtcFiles, HaveTheirHeadersFoundInEachLayout) {
  for (const auto& [library, headers] :
       {std::pair("cuda/targets/x86_64-linux/lib", "cuda/targets/x86_64-linux/include"),
        {"nvidia/cu13/lib", "nvidia/cu13/include"},
        {"nvidia/cuda_nvrtc/lib", "nvidia/cuda_runtime/include"},
        {"usr/lib/x86_64-linux-gnu", "usr/include"}}) {
    std::filesystem::create_directories(Path(headers));
    Write(std::string(headers) + "/cuda_fp16.h", "");
    EXPECT_EQ(CudaHeadersFor(std::filesystem::path(Path(library)) / "libnvrtc.so.12"), Path(headers));
  }
}

class Nvrtc : public FolderTest {
 protected:
  void SetUp() override {
    FolderTest::SetUp();
    static const std::string problem = ErrorOf([] { CompileCuda("", "empty.cu", {}, 90, {}); });
    if (problem.find("was not found") != std::string::npos) GTEST_SKIP() << problem;
  }

  CudaImage Compile(const std::string& text, const std::vector<DType>& inputs, int architecture = 90) const {
    const SourceOp op = ParseSourceOp(Path("op.cu"), text);
    AttrMap attrs;
    CompleteAttrs(op.def, inputs, attrs);
    return CompileCuda(TranslationUnit(op, attrs), op.path, op.options, architecture, Path("cache"));
  }

  CudaImage CompileAddOne(const std::string& more = "", int architecture = 90) const {
    return Compile(ReadBytes(kAddOneSource) + more, {DType::kInt32}, architecture);
  }
};

TEST_F(Nvrtc, CompilesTheExamplesAndEveryKindOfAttr) {
  EXPECT_TRUE(CompileAddOne().bytes.starts_with("\177ELF"));
  EXPECT_THAT(Compile(ReadBytes(kSampleSource), {DType::kFloat64, DType::kFloat64}).bytes, HasSubstr(kUnitEntry));
  EXPECT_THAT(Compile(kEveryAttr, {DType::kFloat16}).bytes, HasSubstr(kUnitEntry));
}

TEST_F(Nvrtc, ACardNewerThanTheCompilerGetsPtx) { EXPECT_THAT(CompileAddOne("", 990).bytes, HasSubstr(".entry")); }

TEST_F(Nvrtc, ACompileErrorShowsTheUsersFileAndLine) {
  const std::string text = std::string(kHead) + "TFMINI_KERNEL(i) {\n  y[i] = missing;\n}";
  EXPECT_THAT(ErrorOf([&] { Compile(text, {DType::kInt32}); }), AllOf(HasSubstr("op.cu(5)"), HasSubstr("missing")));
  EXPECT_THAT(ErrorOf([&] { Compile(kHead, {DType::kInt32}); }), HasSubstr("TFMINI_KERNEL"));
}

TEST_F(Nvrtc, CachesBySourceOptionsAndArchitecture) {
  const CudaImage first = CompileAddOne();
  EXPECT_FALSE(first.from_cache);
  EXPECT_FALSE(CompileAddOne("// Changed.").from_cache);
  EXPECT_FALSE(CompileAddOne("#pragma tfmini option -DA").from_cache);
  EXPECT_FALSE(CompileAddOne("#pragma tfmini option -DB").from_cache);
  EXPECT_FALSE(CompileAddOne("", 80).from_cache);
  const CudaImage again = CompileAddOne();
  EXPECT_TRUE(again.from_cache);
  EXPECT_EQ(again.bytes, first.bytes);
}

TEST_F(Nvrtc, SurvivesADamagedCache) {
  const std::string image = CompileAddOne().bytes;
  const std::string entry = std::filesystem::directory_iterator(Path("cache"))->path();
  std::string flipped = ReadBytes(entry);
  flipped[flipped.size() - 100] ^= 1;
  for (const std::string& damaged : {flipped, flipped.substr(0, flipped.size() - 200), std::string()}) {
    WriteBytes(entry, damaged);
    EXPECT_FALSE(CompileAddOne().from_cache);
    EXPECT_EQ(CompileAddOne().bytes, image);
  }
  EXPECT_TRUE(CompileAddOne().from_cache);
  std::filesystem::remove_all(Path("cache"));
  Write("cache", "no folder");
  EXPECT_EQ(CompileAddOne().bytes, image);
}

TEST_F(Nvrtc, AChangedHeaderIsNeverMissed) {
  const std::string text = std::string(kHead) + "#include \"step.h\"\nTFMINI_KERNEL(i) { y[i] = x[i] + STEP; }";
  Write("step.h", "#define STEP 1");
  const std::string first = Compile(text, {DType::kInt32}).bytes;
  Write("step.h", "#define STEP 2");
  EXPECT_NE(Compile(text, {DType::kInt32}).bytes, first);
}

TEST_F(Nvrtc, AttrsReachTheKernelOnAGpu) {
  if (!HasGpu()) GTEST_SKIP() << "there is no GPU";
  for (const DType dtype : {DType::kFloat16, DType::kFloat32}) {
    const Model model = OneNode("Custom", dtype).Load({.plugins = {Write("op.cu", kEveryAttr)}});
    const Ran ran = RunModel(model, {{"x", Floats({2, 4})}}, {"y"});
    EXPECT_THAT(ran.outputs[0].ToVector<float>(), ElementsAre(9.25, 8.25, 16.25, 15.25));
  }
}

}  // namespace
}  // namespace tfmini::test
