#include "bench/models/layers.h"

namespace tfmini::bench {
namespace {

constexpr int64_t kSide = 224;
constexpr int64_t kClasses = 1001;
// The last layer of a residual branch is damped, as training leaves it, so that sums do not grow with depth.
constexpr float kBranchScale = 0.3F;

struct Map {
  std::string name;
  int64_t channels = 0;
};

AttrMap Window(int64_t stride, const char* padding) {
  return {{"strides", Attr::Ints({1, stride, stride, 1})}, {"padding", Attr::String(padding)}};
}

class Classifier {
 public:
  Classifier(SeededModel& model, const char* activation) : model_(model), net_(model.graph), activation_(activation) {}

  Map Input() { return {model_.graph.Input("input", DType::kFloat32, Shape{-1, kSide, kSide, 3}), 3}; }

  Map Activate(const Map& x) { return {net_.Op(activation_, {x.name}), x.channels}; }
  Map Sum(const Map& a, const Map& b) { return {net_.Op("Add", {a.name, b.name}), a.channels}; }

  // A rectifier halves the energy, which the weights before it make up for.
  Map Conv(const Map& x, int64_t channels, int64_t size, int64_t stride = 1, const char* padding = "SAME") {
    return Activate(Normalized("Conv2D", x, {size, size, x.channels, channels}, Window(stride, padding), 2, 1));
  }

  Map Project(const Map& x, int64_t channels, int64_t stride, float scale) {
    return Normalized("Conv2D", x, {1, 1, x.channels, channels}, Window(stride, "SAME"), 1, scale);
  }

  Map Depthwise(const Map& x, int64_t stride) {
    return Activate(Normalized("DepthwiseConv2dNative", x, {3, 3, x.channels, 1}, Window(stride, "SAME"), 2, 1));
  }

  // A stride of 2 with the same padding on both sides, which SAME does not give.
  Map Halve(const Map& x, int64_t channels, int32_t size) {
    const int32_t pad = size / 2;
    const std::string amounts = model_.graph.Const(Tensor::From<int32_t>({4, 2}, {0, 0, pad, pad, pad, pad, 0, 0}));
    return Conv({net_.Op("Pad", {x.name, amounts}), x.channels}, channels, size, 2, "VALID");
  }

  Map MaxPool(const Map& x) {
    AttrMap attrs = Window(2, "SAME");
    attrs.Set("ksize", Attr::Ints({1, 3, 3, 1}));
    return {net_.Op("MaxPool", {x.name}, attrs), x.channels};
  }

  void Finish(const Map& x, int64_t batch) {
    GraphWriter& graph = model_.graph;
    std::string y = net_.Op("Mean", {x.name, net_.Vector({1, 2})}, {{"keep_dims", Attr::Bool(true)}});
    const Tensor weights = net_.Weights({1, 1, x.channels, kClasses}, 1 / static_cast<double>(x.channels));
    y = net_.Op("Conv2D", {y, graph.Const(weights)}, Window(1, "SAME"));
    y = net_.Op("BiasAdd", {y, net_.Uniform({kClasses}, -0.1F, 0.1F)});
    y = graph.Add("logits", "Squeeze", {y}, {{"squeeze_dims", Attr::Ints({1, 2})}});
    model_.fetches = {y, graph.Add("probabilities", "Softmax", {y})};
    model_.feeds = {{"input", net_.Random({batch, kSide, kSide, 3}, -1, 1)}};
  }

 private:
  Map Normalized(const std::string& op, const Map& x, const Shape& filter, const AttrMap& window, double gain,
                 float scale) {
    const bool is_depthwise = op != "Conv2D";
    const int64_t channels = is_depthwise ? x.channels : filter[3];
    const auto fan_in = static_cast<double>(filter[0] * filter[1] * (is_depthwise ? 1 : x.channels));
    const std::string y = net_.Op(op, {x.name, model_.graph.Const(net_.Weights(filter, gain / fan_in))}, window);
    const Shape each = {channels};
    return {net_.Op("FusedBatchNorm",
                    {y, net_.Uniform(each, 0.8F * scale, 1.2F * scale), net_.Uniform(each, -0.1F, 0.1F),
                     net_.Uniform(each, -0.1F, 0.1F), net_.Uniform(each, 0.8F, 1.3F)},
                    {{"is_training", Attr::Bool(false)}, {"epsilon", Attr::Float(1e-3F)}}),
            channels};
  }

  SeededModel& model_;
  Layers net_;
  const char* activation_;
};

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
  Classifier net(model, "Relu");
  Map x = net.MaxPool(net.Halve(net.Input(), 64, 7));
  for (const Stage& stage : kStages) {
    for (int unit = 0; unit < stage.units; ++unit) {
      Map y = net.Conv(x, stage.channels, 1);
      y = unit == 0 && stage.stride == 2 ? net.Halve(y, stage.channels, 3) : net.Conv(y, stage.channels, 3);
      y = net.Project(y, stage.channels * stage.expansion, 1, kBranchScale);
      if (unit == 0) x = net.Project(x, y.channels, stage.stride, 1);
      x = net.Activate(net.Sum(x, y));
    }
  }
  net.Finish(x, batch);
  return model;
}

SeededModel MobileNetV2(int64_t batch) {
  constexpr Stage kStages[] = {{16, 1, 1, 1}, {24, 2, 2, 6},  {32, 3, 2, 6}, {64, 4, 2, 6},
                               {96, 3, 1, 6}, {160, 3, 2, 6}, {320, 1, 1, 6}};
  SeededModel model;
  Classifier net(model, "Relu6");
  Map x = net.Conv(net.Input(), 32, 3, 2);
  for (const Stage& stage : kStages) {
    for (int unit = 0; unit < stage.units; ++unit) {
      Map y = stage.expansion > 1 ? net.Conv(x, x.channels * stage.expansion, 1) : x;
      y = net.Depthwise(y, unit == 0 ? stage.stride : 1);
      y = net.Project(y, stage.channels, 1, unit == 0 ? 1 : kBranchScale);
      x = unit == 0 ? y : net.Sum(x, y);
    }
  }
  net.Finish(net.Conv(x, 1280, 1), batch);
  return model;
}

SeededModel TinyMlp(int64_t batch) {
  constexpr int64_t kWidth = 64;
  SeededModel model;
  Layers net(model.graph);
  std::string x = model.graph.Input("input", DType::kFloat32, Shape{-1, kWidth});
  for (int layer = 0; layer < 3; ++layer) x = net.Op("Relu", {net.Dense(x, kWidth, kWidth, 2)});
  model.fetches = {model.graph.Add("output", "Identity", {net.Dense(x, kWidth, kWidth)})};
  model.feeds = {{"input", net.Random({batch, kWidth}, -1, 1)}};
  return model;
}

}  // namespace tfmini::bench
