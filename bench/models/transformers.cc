// Transformers that normalise ahead of each branch.
#include <cmath>

#include "bench/models/conv_net.h"

namespace tfmini::bench {
namespace {

constexpr int32_t kHeadSize = 64;
constexpr double kBranchGain = 0.1;
constexpr float kEpsilon = 1e-5F;

// `x` is [batch, tokens, width]. Where `visible` names a mask, it hides the other keys.
std::string EncoderLayer(Layers& net, std::string x, int32_t tokens, int32_t width, const std::string& visible) {
  std::string y = net.Normalize(x, {-1}, width, kEpsilon);
  const auto heads = [&] {
    const std::string shape = net.Vector({-1, tokens, width / kHeadSize, kHeadSize});
    return net.Transpose(net.Op("Reshape", {net.Pointwise(y, width, width), shape}), {0, 2, 1, 3});
  };
  std::string scores = net.Op("BatchMatMulV2", {heads(), heads()}, {{"adj_y", Attr::Bool(true)}});
  scores = net.Op("Mul", {scores, net.Float(1 / std::sqrt(float{kHeadSize}))});
  if (!visible.empty()) scores = net.Op("SelectV2", {visible, scores, net.Float(-1e9F)});
  y = net.Transpose(net.Op("BatchMatMulV2", {net.Op("Softmax", {scores}), heads()}), {0, 2, 1, 3});
  y = net.Op("Reshape", {y, net.Vector({-1, tokens, width})});
  x = net.Op("AddV2", {x, net.Pointwise(y, width, width, kBranchGain)});
  y = net.Gelu(net.Pointwise(net.Normalize(x, {-1}, width, kEpsilon), width, 4 * width));
  return net.Op("AddV2", {x, net.Pointwise(y, 4 * width, width, kBranchGain)});
}

}  // namespace

SeededModel VitSmall(int64_t batch, int64_t side) {
  constexpr int32_t kPatch = 16;
  constexpr int32_t kWidth = 384;
  const auto tokens = static_cast<int32_t>((side / kPatch) * (side / kPatch));
  SeededModel model;
  Layers net(model.graph);
  std::string x = model.graph.Input("input", DType::kFloat32, Shape{-1, side, side, 3});
  const Tensor filter = net.Weights({kPatch, kPatch, 3, kWidth}, 1.0 / (kPatch * kPatch));
  x = net.Op("Reshape",
             {net.Op("Conv2D", {x, net.Const(filter)}, Window(kPatch, "VALID")), net.Vector({-1, tokens, kWidth})});
  x = net.Op("AddV2", {x, net.Uniform({1, tokens, kWidth}, -0.1F, 0.1F)});
  for (int layer = 0; layer < 12; ++layer) x = EncoderLayer(net, x, tokens, kWidth, "");
  x = net.Op("Mean", {net.Normalize(x, {-1}, kWidth, kEpsilon), net.Int(1)});
  model.fetches = {model.graph.Add("logits", "Identity", {net.Dense(x, kWidth, 1000)})};
  model.feeds = {{"input", net.Random({batch, side, side, 3}, -1, 1)}};
  return model;
}

SeededModel CausalTransformer(int64_t batch, int32_t tokens) {
  constexpr int32_t kWidth = 256;
  constexpr int64_t kWords = 8000;
  SeededModel model;
  Layers net(model.graph);
  std::string x = model.graph.Input("input", DType::kInt32, Shape{-1, tokens});
  x = net.Op("GatherV2", {net.Uniform({kWords, kWidth}, -1, 1), x, net.Int(0)});
  const std::string all = net.Op("Fill", {net.Vector({tokens, tokens}), net.Float(1)});
  const std::string band = net.Op("MatrixBandPart", {all, net.Int(-1), net.Int(0)});
  const std::string visible = net.Op("Cast", {band}, {{"DstT", Attr::Type(DType::kBool)}});
  for (int layer = 0; layer < 4; ++layer) x = EncoderLayer(net, x, tokens, kWidth, visible);
  model.fetches = {model.graph.Add("output", "Identity", {net.Pointwise(x, kWidth, 64)})};
  model.feeds = {{"input", net.Ids({batch, tokens}, kWords)}};
  return model;
}

}  // namespace tfmini::bench
