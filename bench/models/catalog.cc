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
    {"efficientnet_b0", [](int32_t batch) { return EfficientNetB0(batch); }},
    {"densenet121", [](int32_t batch) { return DenseNet121(batch); }},
    {"convnext_tiny", [](int32_t batch) { return ConvNeXtTiny(batch); }},
    {"vit_small", [](int32_t batch) { return VitSmall(batch); }},
    {"causal_transformer", [](int32_t batch) { return CausalTransformer(batch); }},
    {"unet", [](int32_t batch) { return UNet(2, batch, 256); }},
    {"unet_3d", [](int32_t batch) { return UNet(3, batch, 48); }},
    {"style_transfer", [](int32_t batch) { return StyleTransfer(batch); }},
    {"generator", [](int32_t batch) { return Generator(batch); }},
    {"segmenter", [](int32_t batch) { return Segmenter(batch); }},
    {"video", [](int32_t batch) { return VideoClassifier(batch); }},
    {"wavenet", [](int32_t batch) { return WaveNet(batch); }},
    {"keyword_spotter", [](int32_t batch) { return KeywordSpotter(batch); }},
    {"recommender", [](int32_t batch) { return Recommender(batch); }},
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
