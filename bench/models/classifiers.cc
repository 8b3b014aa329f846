#include "bench/models/conv_net.h"

namespace tfmini::bench {
namespace {

constexpr int64_t kClasses = 1001;
// The last layer of a residual branch is damped, as training leaves it, so that sums do not grow with depth.
constexpr float kBranchScale = 0.3F;

Map Picture(SeededModel& model, int64_t side = kPictureSide) {
  return {model.graph.Input("input", DType::kFloat32, Shape{-1, side, side, 3}), 3};
}

void Classify(SeededModel& model, ConvNet& net, const Map& x, int64_t batch, int64_t side = kPictureSide) {
  const Map scores = net.Biased({net.Average(x.name), x.channels}, kClasses, 1);
  const std::string logits =
      model.graph.Add("logits", "Squeeze", {scores.name}, {{"squeeze_dims", Attr::Ints({1, 2})}});
  model.fetches = {logits, model.graph.Add("probabilities", "Softmax", {logits})};
  model.feeds = {{"input", net.Random({batch, side, side, 3}, -1, 1)}};
}

struct Stage {
  int64_t channels;
  int units;
  int64_t stride;  // Of the first unit.
  int64_t expansion;
  int64_t window = 3;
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

SeededModel EfficientNetB0(int64_t batch, int64_t side) {
  constexpr Stage kStages[] = {{16, 1, 1, 1},     {24, 2, 2, 6},     {40, 2, 2, 6, 5}, {80, 3, 2, 6},
                               {112, 3, 1, 6, 5}, {192, 4, 2, 6, 5}, {320, 1, 1, 6}};
  SeededModel model;
  ConvNet net(model.graph, "Identity");
  const auto gated = [&net](const Map& values, const Map& gate) {
    return Map{net.Op("Mul", {values.name, net.Op("Sigmoid", {gate.name})}), values.channels};
  };
  const auto swish = [&gated](const Map& x) { return gated(x, x); };
  Map x = swish(net.Conv(Picture(model, side), 32, 3, 2));
  for (const Stage& stage : kStages) {
    for (int unit = 0; unit < stage.units; ++unit) {
      Map y = stage.expansion > 1 ? swish(net.Conv(x, x.channels * stage.expansion, 1)) : x;
      y = swish(net.Depthwise(y, unit == 0 ? stage.stride : 1, stage.window));
      const Map squeezed = swish(net.Biased({net.Average(y.name), y.channels}, x.channels / 4, 1));
      y = net.Project(gated(y, net.Biased(squeezed, y.channels, 1)), stage.channels, 1, unit == 0 ? 2 : kBranchScale);
      x = unit == 0 ? y : net.Sum(x, y);
    }
  }
  Classify(model, net, swish(net.Conv(x, 1280, 1)), batch, side);
  return model;
}

SeededModel DenseNet121(int64_t batch, int64_t side) {
  constexpr int64_t kGrowth = 32;
  SeededModel model;
  ConvNet net(model.graph, "Relu");
  Map x = net.MaxPool(net.Halve(Picture(model, side), 64, 7), 3);
  for (const int units : {6, 12, 24, 16}) {
    if (units != 6) {
      x = net.Biased(net.Activate(net.BatchNorm(x)), x.channels / 2, 1, 2);
      x.name = net.Op("AvgPool", {x.name}, PoolWindow(2, 2));
    }
    for (int unit = 0; unit < units; ++unit) {
      const Map y = net.Biased(net.Conv(net.Activate(net.BatchNorm(x)), 4 * kGrowth, 1), kGrowth, 3, 2);
      x = {net.Concat({x.name, y.name}, 3), x.channels + kGrowth};
    }
  }
  Classify(model, net, net.Activate(net.BatchNorm(x)), batch, side);
  return model;
}

SeededModel ConvNeXtTiny(int64_t batch, int64_t side) {
  constexpr Stage kStages[] = {{96, 3, 4, 4, 7}, {192, 3, 2, 4, 7}, {384, 9, 2, 4, 7}, {768, 3, 2, 4, 7}};
  SeededModel model;
  ConvNet net(model.graph, "Identity");
  const auto norm = [&net](const Map& x) { return Map{net.Normalize(x.name, {-1}, x.channels, 1e-6F), x.channels}; };
  const auto convolve = [&net](const char* op, const Map& x, const Shape& filter, int64_t stride, int64_t channels) {
    const double variance = static_cast<double>(channels) / static_cast<double>(filter.num_elements());
    const std::string y = net.Op(op, {x.name, net.Const(net.Weights(filter, variance))}, Window(stride, "SAME"));
    return Map{net.Op("BiasAdd", {y, net.Uniform({channels}, -0.1F, 0.1F)}), channels};
  };
  Map x = Picture(model, side);
  for (const Stage& stage : kStages) {
    const int64_t narrow = stage.channels;
    const int64_t wide = stage.expansion * narrow;
    const Shape patches = {stage.stride, stage.stride, x.channels, narrow};
    x = &stage == kStages ? norm(convolve("Conv2D", x, patches, stage.stride, narrow))
                          : convolve("Conv2D", norm(x), patches, stage.stride, narrow);
    for (int unit = 0; unit < stage.units; ++unit) {
      const Map y = norm(convolve("DepthwiseConv2dNative", x, {stage.window, stage.window, narrow, 1}, 1, narrow));
      const std::string mixed = net.Pointwise(net.Gelu(net.Pointwise(y.name, narrow, wide, 2)), wide, narrow);
      x = net.Sum(x, {net.Op("Mul", {mixed, net.Uniform({narrow}, 0, 2 * kBranchScale)}), narrow});
    }
  }
  Classify(model, net, norm(x), batch, side);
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
