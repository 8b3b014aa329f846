// tfmini-bench as a user runs it. No time is asserted.
#include <nlohmann/json.hpp>

#include "tests/cli/command_testing.h"
#include "tests/support/graph_builder.h"

namespace tfmini {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

class Harness : public CommandTest {
 protected:
  Exit Bench(Arguments arguments) const {
    arguments.insert(arguments.begin(), {"--benchmark_min_time=0.0001", "--json", Path("result.json")});
    return Start("tfmini-bench", arguments);
  }

  json Report(const Arguments& arguments) const {
    const Exit run = Bench(arguments);
    if (run.status != 0) throw std::runtime_error("tfmini-bench failed: " + run.err + run.out);
    return json::parse(ReadBytes(Path("result.json")));
  }

  json Rows(const Arguments& arguments) const { return Report(arguments).at("benchmarks"); }

  static std::vector<std::string> Names(const json& rows) {
    std::vector<std::string> names;
    for (const json& row : rows) names.push_back(row.at("name"));
    return names;
  }
};

TEST_F(Harness, ReportsEachFigureAndTheMachine) {
  const json report = Report({"--model", "tiny_mlp", "--threads", "1", "--check", "--steps", Path("steps.tsv")});
  for (const char* key : {"processor", "simd", "system", "tfmini", "compiler", "onednn", "num_cpus"}) {
    EXPECT_TRUE(report.at("context").contains(key)) << key;
  }
  EXPECT_EQ(report.at("context").at("onednn") != "none", test::HasMkl());
  const json& row = report.at("benchmarks").at(0);
  for (const char* key : {"load_ms", "first_run_ms", "p50_ms", "p99_ms", "items_per_second", "peak_rss_mb"}) {
    EXPECT_GT(row.at(key).get<double>(), 0) << key;
  }
  EXPECT_GE(row.at("p99_ms").get<double>(), row.at("p50_ms").get<double>());
  EXPECT_GE(row.at("spread").get<double>(), 0);
  EXPECT_LT(row.at("error").get<double>(), 1e-5);
  EXPECT_GE(row.at("iterations").get<int>(), 5);
  EXPECT_THAT(ReadBytes(Path("steps.tsv")), testing::AllOf(testing::StartsWith("benchmark\tstep\top\t"),
                                                           HasSubstr("\ntiny_mlp/batch:1/threads:1/cpu/fp32\t0\t")));
}

TEST_F(Harness, SweepsAndLeavesOutThePrecisionsThatACpuIgnores) {
  const json rows = Rows({"--model=tiny_mlp", "--threads=1", "--batch=1,3", "--precision=fp32,tf32", "--disable=none",
                          "--disable=fuse,mkl", "--in-process"});
  EXPECT_THAT(Names(rows), ElementsAre("tiny_mlp/batch:1/threads:1/cpu/fp32/manual_time",
                                       "tiny_mlp/batch:1/threads:1/cpu/fp32/without:fuse,mkl/manual_time",
                                       "tiny_mlp/batch:3/threads:1/cpu/fp32/manual_time",
                                       "tiny_mlp/batch:3/threads:1/cpu/fp32/without:fuse,mkl/manual_time"));
  EXPECT_FALSE(rows[0].contains("peak_rss_mb"));
}

TEST_F(Harness, RepeatsARow) {
  const json rows = Rows({"--model=tiny_mlp", "--threads=1", "--benchmark_repetitions=3"});
  EXPECT_EQ(rows.at(2).at("iterations"), rows.at(0).at("iterations"));
  EXPECT_EQ(rows.at(3).at("run_type"), "aggregate");
}

TEST_F(Harness, GivesEachRowOfAFileItsOwnPeak) {
  UseIdentity("DT_FLOAT", Shape{-1, 1 << 18});
  const json rows = Rows({model_, "--input", "x=random", "--output", "y", "--batch", "16,1", "--threads", "1"});
  EXPECT_GT(rows.at(0).at("peak_rss_mb").get<double>(), rows.at(1).at("peak_rss_mb").get<double>() + 15);
}

TEST_F(Harness, TakesTheBatchOfAFileFromItsFeeds) {
  UseIdentity("DT_INT32", Shape{-1, 2});
  const json rows = Rows({model_, "--input", "x=[[1,2],[3,4],[5,6]]", "--threads", "1", "--check"});
  EXPECT_THAT(Names(rows), ElementsAre(HasSubstr("/batch:3/")));
  EXPECT_EQ(rows[0].at("error"), 0);
}

TEST_F(Harness, AFailedRowSaysWhyAndTheOthersRun) {
  UseIdentity("DT_FLOAT", Shape{1, 2});
  EXPECT_EQ(Bench({model_, "--input", "x=random", "--batch", "2,1", "--threads", "1"}).status, 1);
  const json rows = json::parse(ReadBytes(Path("result.json"))).at("benchmarks");
  EXPECT_THAT(rows.at(0).at("error_message").get<std::string>(), HasSubstr("the batch cannot be 2"));
  EXPECT_TRUE(rows.at(1).contains("p50_ms"));

  const Exit unfed = Bench({model_});
  EXPECT_EQ(unfed.status, 1);
  EXPECT_THAT(unfed.out, HasSubstr("'x'"));
}

TEST_F(Harness, LabelsKernelsWithWhatRan) {
  const json rows = Rows({"--suite=kernels", "--threads=1", "--benchmark_filter=^(depthwise5x5|relu)"});
  int on_mkl = 0;
  for (const json& row : rows) {
    const std::string name = row.at("name");
    const std::string label = row.at("label");
    EXPECT_GT(row.at(name.starts_with("relu") ? "bytes_per_second" : "flops_per_second").get<double>(), 0);
    EXPECT_EQ(label == "cpu: plain", name.find("/plain/") != std::string::npos) << name << " ran " << label;
    EXPECT_EQ(label.starts_with("mkl: "), name.find("/mkl/") != std::string::npos) << name << " ran " << label;
    on_mkl += label.starts_with("mkl: ") ? 1 : 0;
  }
  EXPECT_GE(rows.size(), 2U);
  EXPECT_EQ(on_mkl, test::HasMkl() ? 1 : 0);
}

TEST_F(Harness, ScalingGivesRatios) {
  const json row = Rows({"--suite=scaling", "--threads=1", "--benchmark_filter=lstm_dynamic/steps"}).at(0);
  EXPECT_DOUBLE_EQ(row.at("time_ratio"), row.at("p50_ms").get<double>() / row.at("p50_ms_1x").get<double>());
  EXPECT_DOUBLE_EQ(row.at("memory_ratio"),
                   row.at("peak_rss_mb").get<double>() / row.at("peak_rss_mb_1x").get<double>());
  EXPECT_EQ(row.at("work_ratio"), 10);
}

TEST_F(Harness, TheGpuSuiteHasItsTable) {
  const Exit run = Bench({"--suite=gpu", "--device=auto", "--threads=1", "--benchmark_list_tests"});
  EXPECT_EQ(std::ranges::count(run.out, '\n'), 14);
  EXPECT_THAT(run.out, HasSubstr("lstm_cudnn/batch:64/threads:1/auto/tf32"));
}

TEST_F(Harness, ExportsAModelThatRunsToItsExpectedAnswers) {
  ASSERT_EQ(Start("tfmini-bench", {"--export", Path("out"), "--model", "tiny_mlp", "--batch", "3"}).status, 0);
  model_ = Path("out/tiny_mlp/graph.pb");
  const Tensor got = Saved({"--input", Path("out/tiny_mlp/inputs.npz"), "--device", "cpu"}).at(0).second;
  const NamedTensors expected = ReadNpz(Path("out/tiny_mlp/expected.npz"));
  EXPECT_EQ(expected.at(0).first, "output");
  EXPECT_EQ(got.shape().ToString(), "[3,64]");
  EXPECT_THAT(got.ToVector<float>(),
              testing::Pointwise(testing::FloatNear(1e-5F), expected[0].second.ToVector<float>()));
  EXPECT_EQ(ReadNpz(Path("out/tiny_mlp/weights.npz")).size(), 8U);
}

TEST_F(Harness, RefusesBadArguments) {
  const std::pair<Arguments, const char*> cases[] = {
      {{"--model", "resnet"}, "--model takes resnet50, "},
      {{"--suite", "all"}, "--suite takes models, gpu, kernels or scaling"},
      {{"--threads", "1,0"}, "--threads cannot be 0"},
      {{"--threads", "two"}, "--threads"},
      {{"--batch", "-1"}, "--batch cannot be -1"},
      {{"--device", "tpu"}, "not 'tpu'"},
      {{"--precision", "int8"}, "int8"},
      {{"--disable", "fuse,speed"}, "not 'speed'"},
      {{"--suite", "gpu", "--batch", "2"}, "--suite gpu has its own models"},
      {{"--suite", "kernels", "--check"}, "do not apply to --suite kernels"},
      {{"--thread", "2"}, "--thread"},
      {{"model.pb", "--inspect"}, "only those for loading and feeding"},
      {{"--benchmark_min_time=soon"}, "takes seconds, not 'soon'"},
      {{"--benchmark_speed=1"}, "has no option '--benchmark_speed=1'"},
      {{"--benchmark_format=xml"}, "has a wrong value"},
      {{"--benchmark_filter=nothing"}, "leaves no benchmark"},
  };
  for (const auto& [arguments, message] : cases) {
    const Exit run = Bench(arguments);
    EXPECT_EQ(run.status, 2) << message;
    EXPECT_THAT(run.err, HasSubstr(message));
  }
  const Exit missing = Bench({Path("missing.pb")});
  EXPECT_EQ(missing.status, 1);
  EXPECT_THAT(missing.err, HasSubstr("missing.pb"));
}

}  // namespace
}  // namespace tfmini
