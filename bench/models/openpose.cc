// The body model of Cao et al., "Realtime Multi-Person 2D Pose Estimation using Part Affinity Fields".
#include "bench/models/conv_net.h"

namespace tfmini::bench {
namespace {

constexpr int64_t kFields = 38;
constexpr int64_t kHeatmaps = 19;

Map Rectified(ConvNet& net, Map x, int64_t size, const std::vector<int64_t>& widths) {
  for (const int64_t width : widths) x = net.Activate(net.Biased(x, width, size, 2));
  return x;
}

// The first ten layers of VGG-19, and two that narrow it.
Map Features(ConvNet& net, Map x) {
  x = net.MaxPool(Rectified(net, x, 3, {64, 64}), 2);
  x = net.MaxPool(Rectified(net, x, 3, {128, 128}), 2);
  x = net.MaxPool(Rectified(net, x, 3, {256, 256, 256, 256}), 2);
  return Rectified(net, x, 3, {512, 512, 256, 128});
}

Map Branch(ConvNet& net, const Map& x, bool is_first_stage, int64_t channels) {
  const Map y =
      is_first_stage ? Rectified(net, x, 3, {128, 128, 128}) : Rectified(net, x, 7, {128, 128, 128, 128, 128});
  return net.Biased(Rectified(net, y, 1, {is_first_stage ? 512 : 128}), channels, 1);
}

}  // namespace

SeededModel OpenPose(const OpenPoseSizes& sizes) {
  SeededModel model;
  ConvNet net(model.graph, "Relu");
  const Map features = Features(net, {model.graph.Input("image", DType::kFloat32, Shape{-1, -1, -1, 3}), 3});
  Map fields = Branch(net, features, true, kFields);
  Map heatmaps = Branch(net, features, true, kHeatmaps);
  for (int stage = 1; stage < sizes.stages; ++stage) {
    const Map x = {net.Concat({fields.name, heatmaps.name, features.name}, 3), kFields + kHeatmaps + features.channels};
    fields = Branch(net, x, false, kFields);
    heatmaps = Branch(net, x, false, kHeatmaps);
  }
  model.fetches = {model.graph.Add("fields", "Identity", {fields.name}),
                   model.graph.Add("heatmaps", "Identity", {heatmaps.name})};
  model.feeds = {{"image", net.Random({sizes.batch, sizes.side, sizes.side, 3}, -0.5F, 0.5F)}};
  return model;
}

}  // namespace tfmini::bench
