#include "bench/models/conv_net.h"

namespace tfmini::bench {
namespace {

constexpr int64_t kSide = 224;
constexpr int64_t kClasses = 1001;
// The last layer of a residual branch is damped, as training leaves it, so that sums do not grow with depth.
constexpr float kBranchScale = 0.3F;

Map Picture(SeededModel& model) { return {model.graph.Input("input", DType::kFloat32, Shape{-1, kSide, kSide, 3}), 3}; }

void Classify(SeededModel& model, ConvNet& net, const Map& x, int64_t batch) {
  const std::string mean = net.Op("Mean", {x.name, net.Vector({1, 2})}, {{"keep_dims", Attr::Bool(true)}});
  const Map scores = net.Biased({mean, x.channels}, kClasses, 1);
  const std::string logits =
      model.graph.Add("logits", "Squeeze", {scores.name}, {{"squeeze_dims", Attr::Ints({1, 2})}});
  model.fetches = {logits, model.graph.Add("probabilities", "Softmax", {logits})};
  model.feeds = {{"input", net.Random({batch, kSide, kSide, 3}, -1, 1)}};
}

struct Stage {
  int64_t channels;
  int units;
  int64_t stride;  // Of the first unit.
  int64_t expansion;
};

}  // namespace

SeededModel ResNet50(int64_t batch) {
  constexpr Stage kStages[] = {{64, 3, 1, 4}, {128, 4, 2, 4}, {256, 6, 2, 4}, {512, 3, 2, 4}};
  SeededModel model;
  ConvNet net(model.graph, "Relu");
  Map x = net.MaxPool(net.Halve(Picture(model), 64, 7), 3);
  for (const Stage& stage : kStages) {
    for (int unit = 0; unit < stage.units; ++unit) {
      Map y = net.Conv(x, stage.channels, 1);
      y = unit == 0 && stage.stride == 2 ? net.Halve(y, stage.channels, 3) : net.Conv(y, stage.channels, 3);
      y = net.Project(y, stage.channels * stage.expansion, 1, kBranchScale);
      if (unit == 0) x = net.Project(x, y.channels, stage.stride, 1);
      x = net.Activate(net.Sum(x, y));
    }
  }
  Classify(model, net, x, batch);
  return model;
}

SeededModel MobileNetV2(int64_t batch) {
  constexpr Stage kStages[] = {{16, 1, 1, 1}, {24, 2, 2, 6},  {32, 3, 2, 6}, {64, 4, 2, 6},
                               {96, 3, 1, 6}, {160, 3, 2, 6}, {320, 1, 1, 6}};
  SeededModel model;
  ConvNet net(model.graph, "Relu6");
  Map x = net.Conv(Picture(model), 32, 3, 2);
  for (const Stage& stage : kStages) {
    for (int unit = 0; unit < stage.units; ++unit) {
      Map y = stage.expansion > 1 ? net.Conv(x, x.channels * stage.expansion, 1) : x;
      y = net.Depthwise(y, unit == 0 ? stage.stride : 1);
      y = net.Project(y, stage.channels, 1, unit == 0 ? 1 : kBranchScale);
      x = unit == 0 ? y : net.Sum(x, y);
    }
  }
  Classify(model, net, net.Conv(x, 1280, 1), batch);
  return model;
}

SeededModel TinyMlp(int64_t batch, int layers, int64_t width) {
  SeededModel model;
  Layers net(model.graph);
  std::string x = model.graph.Input("input", DType::kFloat32, Shape{-1, width});
  for (int layer = 1; layer < layers; ++layer) x = net.Op("Relu", {net.Dense(x, width, width, 2)});
  model.fetches = {model.graph.Add("output", "Identity", {net.Dense(x, width, width)})};
  model.feeds = {{"input", net.Random({batch, width}, -1, 1)}};
  return model;
}

}  // namespace tfmini::bench
