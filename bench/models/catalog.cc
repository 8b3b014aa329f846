#include "bench/models/catalog.h"

#include "core/errors.h"

namespace tfmini::bench {
namespace {

struct Entry {
  const char* name;
  SeededModel (*build)(int32_t batch);
};

constexpr Entry kCatalog[] = {
    {"resnet50", [](int32_t batch) { return ResNet50(batch); }},
    {"mobilenet_v2", [](int32_t batch) { return MobileNetV2(batch); }},
    {"ssd_mobilenet_v1", [](int32_t batch) { return SsdMobileNetV1({.batch = batch}); }},
    {"openpose", [](int32_t batch) { return OpenPose({.batch = batch}); }},
    {"lstm_dynamic", [](int32_t batch) { return Lstm(LstmForm::kTensorArrayLoop, {.batch = batch}); }},
    {"lstm_cudnn", [](int32_t batch) { return Lstm(LstmForm::kCudnnRnn, {.batch = batch}); }},
    {"gru_bidi", [](int32_t batch) { return BidirectionalGru({.batch = batch}); }},
    {"bert_base", [](int32_t batch) { return Bert({.batch = batch}); }},
    {"tiny_mlp", [](int32_t batch) { return TinyMlp(batch); }},
};

}  // namespace

std::vector<std::string> BuiltInNames() {
  std::vector<std::string> names;
  for (const Entry& entry : kCatalog) names.emplace_back(entry.name);
  return names;
}

SeededModel BuiltIn(const std::string& name, int32_t batch) {
  for (const Entry& entry : kCatalog) {
    if (name == entry.name) return entry.build(batch);
  }
  Fail(ErrorCode::kNotFound, "there is no built-in model '{}'", name);
}

}  // namespace tfmini::bench
