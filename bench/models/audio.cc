#include "bench/models/conv_net.h"

namespace tfmini::bench {
namespace {

// A causal one, as tf.nn.conv1d and tf.nn.with_space_to_batch write it. The rate divides the samples.
Map Conv1D(Layers& net, const Map& x, int64_t channels, int32_t taps = 1, int32_t rate = 1) {
  const auto pairs = [&net](const std::vector<int32_t>& values) {
    return net.Const(Tensor::From({std::ssize(values) / 2, 2}, values));
  };
  std::string y = taps == 1 ? x.name : net.Op("Pad", {x.name, pairs({0, 0, (taps - 1) * rate, 0, 0, 0})});
  if (rate > 1) y = net.Op("SpaceToBatchND", {y, net.Vector({rate}), pairs({0, 0})});
  const Tensor filter = net.Weights({1, taps, x.channels, channels}, 1 / static_cast<double>(taps * x.channels));
  y = net.Op("Conv2D", {net.Op("ExpandDims", {y, net.Int(1)}), net.Const(filter)}, Window(1, "VALID"));
  y = net.Op("Squeeze", {y}, {{"squeeze_dims", Attr::Ints({1})}});
  if (rate > 1) y = net.Op("BatchToSpaceND", {y, net.Vector({rate}), pairs({0, 0})});
  return {net.Op("BiasAdd", {y, net.Uniform({channels}, -0.1F, 0.1F)}), channels};
}

}  // namespace

SeededModel WaveNet(int64_t batch, int64_t samples) {
  SeededModel model;
  Layers net(model.graph);
  Map x = Conv1D(net, {model.graph.Input("input", DType::kFloat32, Shape{-1, samples, 1}), 1}, 32);
  std::string skips;
  for (int layer = 0; layer < 16; ++layer) {
    const auto gate = [&](const char* op) { return net.Op(op, {Conv1D(net, x, x.channels, 2, 1 << layer % 8).name}); };
    const Map gated = {net.Op("Mul", {gate("Tanh"), gate("Sigmoid")}), x.channels};
    const std::string skip = Conv1D(net, gated, 64).name;
    skips = skips.empty() ? skip : net.Op("AddV2", {skips, skip});
    x.name = net.Op("AddV2", {x.name, Conv1D(net, gated, x.channels).name});
  }
  model.fetches = {model.graph.Add("output", "Identity", {Conv1D(net, {net.Op("Relu", {skips}), 64}, 16).name})};
  model.feeds = {{"input", net.Random({batch, samples, 1}, -1, 1)}};
  return model;
}

SeededModel KeywordSpotter(int64_t batch) {
  constexpr int32_t kFrames = 98;
  constexpr int32_t kHop = 160;
  constexpr int32_t kWindow = 400;
  constexpr int32_t kPoints = 512;
  constexpr int32_t kPiece = 80;  // Divides the hop and the window.
  constexpr int32_t kSamples = 16000;
  SeededModel model;
  ConvNet net(model.graph, "Relu");
  std::string y = model.graph.Input("input", DType::kFloat32, Shape{-1, kSamples});
  std::vector<int32_t> pieces;
  for (int32_t frame = 0; frame < kFrames; ++frame) {
    for (int32_t at = 0; at < kWindow; at += kPiece) pieces.push_back((frame * kHop + at) / kPiece);
  }
  y = net.Op("Reshape", {y, net.Vector({-1, kSamples / kPiece, kPiece})});
  y = net.Op("Reshape", {net.Op("GatherV2", {y, net.Vector(pieces), net.Int(1)}), net.Vector({-1, kFrames, kWindow})});
  y = net.Op("Mul", {y, net.Uniform({kWindow}, 0, 1)});
  y = net.Op("Pad", {y, net.Const(Tensor::From<int32_t>({3, 2}, {0, 0, 0, 0, 0, kPoints - kWindow}))});
  y = net.Op("ComplexAbs", {net.Op("RFFT", {y, net.Vector({kPoints})})});
  y = net.Op("Log", {net.Op("BatchMatMulV2", {y, net.Uniform({kPoints / 2 + 1, 64}, 0, 0.01F)})});
  Map x = net.Conv({net.Op("ExpandDims", {y, net.Int(-1)}), 1}, 32, 3, 2);
  for (const auto& [channels, stride] : {std::pair(64, 1), {128, 2}, {128, 1}, {256, 2}, {256, 1}}) {
    x = net.Conv(net.Depthwise(x, stride), channels, 1);
  }
  y = net.Op("Mean", {x.name, net.Vector({1, 2})});
  model.fetches = {model.graph.Add("logits", "Identity", {net.Dense(y, x.channels, 35)})};
  model.feeds = {{"input", net.Random({batch, kSamples}, -1, 1)}};
  return model;
}

}  // namespace tfmini::bench
