// Versions, state, queues and batches.
#include <future>

#include "tests/serve/serve_testing.h"

namespace tfmini::test {
namespace {

using Serving = ServeTest;
using testing::HasSubstr;

GraphBuilder Adding(int32_t number) { return OneOp("AddV2", DType::kInt32, Tensor::Scalar(number)); }

TEST_F(Serving, ABrokenVersionLeavesTheOneBeforeUntilItIsMended) {
  Serve(Adding(1));
  WriteVersion(2, "broken");
  Update();
  EXPECT_EQ(Predict("0"), R"(200 {"outputs":1})");
  EXPECT_THAT(Ask("m/versions/2"), testing::AllOf(HasSubstr("END"), HasSubstr("not a TensorFlow model")));
  std::filesystem::remove_all(Path("1"));
  Update();
  EXPECT_EQ(Predict("0"), R"(200 {"outputs":1})");

  std::shared_ptr<serve::Servable> in_use = models_->Find(FromText<wire::ModelSpec>("name: 'm'"));
  const std::weak_ptr<serve::Servable> old = in_use;
  WriteVersion(2, Adding(2));
  Update();
  EXPECT_EQ(Predict("0"), R"(200 {"outputs":2})");
  EXPECT_THAT(Ask("m/versions/1"), HasSubstr("UNLOADING"));
  in_use.reset();
  Update();
  EXPECT_TRUE(old.expired());

  in_use = models_->Find(FromText<wire::ModelSpec>("name: 'm'"));
  Write("2/server.log", "no part of the model");
  Update();
  EXPECT_EQ(models_->Find(FromText<wire::ModelSpec>("name: 'm'")), in_use);
}

TEST_F(Serving, AVersionWithoutItsWeightsOrWithABadWarmupTakesNoTraffic) {
  std::filesystem::copy(kExamplesModel, Path("1"), std::filesystem::copy_options::recursive);
  std::filesystem::rename(Path("1/variables"), Path("variables"));
  Update();
  EXPECT_THAT(Ask("m"), HasSubstr("variables.index"));
  std::filesystem::rename(Path("variables"), Path("1/variables"));
  std::filesystem::create_directory(Path("1/assets.extra"));
  for (const std::string key : {"wrong", "x"}) {
    const std::string log = FromText<wire::PredictionLog>("predict_log { request { inputs { key: '" + key +
                                                          "' value { dtype: DT_FLOAT } } } }")
                                .SerializeAsString();
    Write("1/assets.extra/tf_serving_warmup_requests",
          static_cast<char>(log.size()) + std::string(11, 0) + log + "sums");
    Update();
    EXPECT_THAT(Ask("m"), HasSubstr(key == "x" ? "AVAILABLE" : "request 1 of tf_serving_warmup_requests"));
    EXPECT_EQ(models_->AreReady(), key == "x");
  }
}

TEST_F(Serving, PoliciesAndLabelsChooseTheVersions) {
  for (const int version : {1, 2, 10}) WriteVersion(version, Adding(version));
  const auto answer = [&](const std::string& path) { return Ask(path + ":predict", R"({"inputs": 0})"); };
  Update("model_version_policy { latest { num_versions: 2 } } version_labels { key: 'stable' value: 2 }");
  EXPECT_EQ(answer("m"), R"(200 {"outputs":10})");
  EXPECT_EQ(answer("m/labels/stable"), R"(200 {"outputs":2})");
  EXPECT_THAT(answer("m/versions/1"), Refuses(404, "version 1"));
  WriteVersion(11, "broken");
  Update("model_version_policy { specific { versions: [1, 11] } } version_labels { key: 'stable' value: 11 }");
  EXPECT_EQ(answer("m/versions/1"), R"(200 {"outputs":1})");
  EXPECT_EQ(answer("m/labels/stable"), R"(200 {"outputs":2})");
  models_->Update({});
  EXPECT_THAT(answer("m"), Refuses(404, "no version"));
}

TEST_F(Serving, AModelWithStateKeepsOne) {
  options_.sessions = 4;
  options_.batching.emplace();
  Update("", TFMINI_SOURCE_DIR "/tests/data/models/saved_v2");
  const auto count = [&](int step) {
    const std::string answer = Ask("m:predict", fmt::format(R"({{"signature_name": "count", "inputs": {}}})", step));
    return std::stoi(answer.substr(answer.find(':') + 1));
  };
  const int first = count(0);
  {
    std::vector<std::jthread> clients(4);
    for (std::jthread& client : clients)
      client = std::jthread([&] {
        for (int i = 0; i < 100; ++i) count(1);
      });
  }
  EXPECT_EQ(count(0), first + 400);
}

TEST_F(Serving, ABadRequestFailsAloneInItsBatch) {
  options_.metrics_path = "/metrics";
  options_.warms_up = false;
  options_.batching =
      FromText<wire::BatchingParameters>("max_batch_size { value: 4 } batch_timeout_micros { value: 600000000 }");
  GraphBuilder graph;
  graph.Add("y", "Gather", {graph.Const(Ints({10, 11, 12})), graph.Input("x", DType::kInt32)});
  Serve(graph);
  for (const bool has_bad : {false, true}) {
    std::future<std::string> one = std::async(std::launch::async, [&] { return Predict("[2]"); });
    std::future<std::string> two = std::async(std::launch::async, [&] { return Predict("[1, 0]"); });
    EXPECT_THAT(Predict(has_bad ? "[7]" : "[1]"), HasSubstr(has_bad ? "400" : "[11]"));
    EXPECT_EQ(one.get(), R"(200 {"outputs":[12]})");
    EXPECT_EQ(two.get(), R"(200 {"outputs":[11,10]})");
  }
  EXPECT_THAT(Ask("/metrics"), HasSubstr("tfmini_batch_size_sum{model_name=\"m\"} 4\n"));
}

TEST_F(Serving, TheQueueIsBoundedAndACallerThatLeavesEndsItsRun) {
  options_.sessions = options_.max_queued = 1;
  Serve(EndlessIfTrue());
  std::atomic<bool> has_left = false;
  const serve::Caller caller = {.has_hung_up = [&] { return has_left.load(); }};
  const auto endless = [&] { return Ask("m:predict", R"({"inputs": true})", caller); };
  std::future<std::string> running = std::async(std::launch::async, endless);
  std::future<std::string> waiting = std::async(std::launch::async, endless);
  while (models_->QueueLengths()["m"] == 0) std::this_thread::yield();
  EXPECT_THAT(Predict("false"), Refuses(503, "waiting"));
  has_left = true;
  EXPECT_THAT(running.get(), Refuses(499, "left"));
  EXPECT_THAT(waiting.get(), Refuses(499, "left"));
  EXPECT_THAT(Ask("m:predict", R"({"inputs": true})", {.deadline = serve::Clock::now()}), Refuses(504, "time"));
  EXPECT_EQ(Predict("false"), R"(200 {"outputs":false})");
}

TEST_F(Serving, SettingsAreReadAsUsersSaveThem) {
  const auto read = [&](const std::string& text) {
    return serve::ReadModelConfig({.model_config_file = Write("config", text)});
  };
  const auto refuses = [](const std::string& words) {
    return testing::ThrowsMessage<serve::Refusal>(HasSubstr(words));
  };
  const std::string config =
      "# Models\r\nmodel_config_list { config { name: 'a' base_path: '/a' logging_config { sampling_config { "
      "sampling_rate: 1 } } } }\r\n";
  EXPECT_EQ(read("\xef\xbb\xbf" + config).model_config_list().config(0).name(), "a");
  EXPECT_THAT([&] { read(""); }, refuses("no model_config_list"));
  EXPECT_THAT([&] { read("\nmodel_config_lst {}"); }, refuses("line 2"));
  EXPECT_THAT([&] { read(std::string("\xff\xfem\0", 4)); }, refuses("UTF-16"));

  const char* flags[] = {"serve",
                         "--model_base_path=/a",
                         "--ssl_config_file=",
                         "--enable_batching=false",
                         "--flush_filesystem_caches=false",
                         "--num_load_threads=2",
                         "--saved_model_tags=serve,gpu",
                         "--max_request_bytes=1M"};
  const serve::Options options = *serve::ParseOptions(std::ssize(flags), flags);
  EXPECT_TRUE(options.bind == "127.0.0.1" && options.rest_port == 0 && !options.batching &&
              options.max_request_bytes == 1 << 20);
  EXPECT_THAT(options.load.tags, testing::ElementsAre("serve", "gpu"));
}

}  // namespace
}  // namespace tfmini::test
