#pragma once

#include <google/protobuf/text_format.h>

#include "importers/import.h"
#include "serve/config.h"
#include "serve/rest.h"
#include "tests/io/file_testing.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {

namespace wire = serve::pb;
inline constexpr char kExamplesModel[] = TFMINI_SOURCE_DIR "/tests/data/models/examples";

template <class Message>
Message FromText(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

// y = op(x), or op(x, operand).
inline GraphBuilder OneOp(const std::string& op, DType dtype, const Tensor& operand = {}) {
  GraphBuilder graph;
  std::vector<std::string> inputs = {graph.Input("x", dtype)};
  if (operand.has_value()) inputs.push_back(graph.Const(operand));
  graph.Add("y", op, inputs);
  return graph;
}

// Its run never ends if x is true.
inline GraphBuilder EndlessIfTrue() {
  GraphBuilder graph;
  graph.Add("enter", "Enter", {graph.Input("x", DType::kBool, Shape{})}, {{"frame_name", Attr::String("loop")}});
  graph.Add("merge", "Merge", {"enter", "next"}, {{"T", Attr::Type(DType::kBool)}});
  graph.Add("switch", "Switch", {"merge", graph.Add("condition", "LoopCond", {"merge"})});
  graph.Add("next", "NextIteration", {"switch:1"});
  graph.Add("y", "Exit", {"switch"});
  return graph;
}

// The model "m" of a server without sockets.
class ServeTest : public FolderTest {
 protected:
  void WriteVersion(int version, const std::string& bytes) const {
    std::filesystem::create_directories(Path(std::to_string(version)));
    Write(fmt::format("{}/graph.pb", version), bytes);
  }
  void WriteVersion(int version, const GraphBuilder& graph) const { WriteVersion(version, ExportGraphDef(graph.def)); }

  // Without a path, it serves the test's folder.
  void Update(const std::string& settings = "", const std::string& path = "") {
    options_.session = {.device = "cpu", .threads = 1};
    if (!shared_) models_.emplace(shared_.emplace(options_));
    auto config = FromText<wire::ModelServerConfig>("model_config_list { config { name: 'm' " + settings + " } }");
    config.mutable_model_config_list()->mutable_config(0)->set_base_path(path.empty() ? Path("") : path);
    models_->Update(config);
    models_->Sweep();
  }
  void Serve(const GraphBuilder& graph) {
    WriteVersion(++versions_, graph);
    Update();
  }

  // The status code, a space and the body. An empty body makes it a GET.
  std::string Ask(const std::string& path, std::string body = "", const serve::Caller& caller = {}) {
    serve::Charge charge(shared_->memory);
    const serve::RestResponse response =
        AnswerRest(*shared_, *models_, body.empty() ? "GET" : "POST",
                   path.starts_with('/') ? path : "/v1/models/" + path, body, {caller, charge});
    return fmt::format("{} {}", response.code, response.body.substr(0, response.body.size() - 1));
  }
  std::string Predict(const std::string& inputs) { return Ask("m:predict", "{\"inputs\": " + inputs + "}"); }

  serve::Options options_;
  std::optional<serve::Shared> shared_;
  std::optional<serve::Models> models_;
  int versions_ = 0;
};

inline auto Refuses(int code, const std::string& words) {
  return testing::AllOf(testing::StartsWith(fmt::format("{} {{\"error\":\"", code)), testing::HasSubstr(words));
}

}  // namespace tfmini::test
