#include <google/protobuf/descriptor.h>
#include <google/protobuf/text_format.h>

#include <cstdio>
#include <stdexcept>
#include <string>

#include "tensorflow/core/framework/graph.pb.h"
#include "tfmini/io.h"
#include "tfmini/tfmini.h"

namespace {

const char* const kModels = TFMINI_SOURCE_DIR "/tests/data/models/";

void Require(bool condition, const std::string& what) {
  if (!condition) throw std::runtime_error("expected " + what);
}

void UseOwnMessages() {
  const auto* message =
      google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName("tensorflow.GraphDef");
  Require(message == tensorflow::GraphDef::descriptor(), "tensorflow.GraphDef to be the host's");
  Require(message->file()->name() == "tensorflow/core/framework/graph.proto", "TensorFlow's file name");
  tensorflow::GraphDef graph;
  Require(graph.ParseFromString(tfmini::ReadBytes(std::string(kModels) + "frozen.pb")) && graph.node_size() > 0,
          "the host to read a binary graph");
  Require(google::protobuf::TextFormat::ParseFromString("node { name: 'a' }", &graph), "the host to read a text graph");
}

void RunModel(const std::string& name) {
  tfmini::Session session(tfmini::Model::Load(kModels + name));
  const tfmini::Tensor x = tfmini::Tensor::From<float>({1, 3}, {1, 10, 100});
  Require(session.Run({{"x", x}}, {"y"})[0].ToVector<float>() == std::vector<float>{531.5F, 641.5F},
          "the answer of " + name);
}

bool CatchesErrorByItsType() {
  try {
    tfmini::Model::Load(std::string(kModels) + "absent.pb");
  } catch (const tfmini::Error& error) {
    return error.code() == tfmini::ErrorCode::kNotFound;
  }
  return false;
}

}  // namespace

int main() try {
  UseOwnMessages();
  for (const char* name : {"frozen.pb", "frozen.pbtxt", "v2", "saved_v1"}) RunModel(name);
  Require(CatchesErrorByItsType(), "a tfmini::Error");
  UseOwnMessages();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
