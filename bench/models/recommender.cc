#include "bench/models/layers.h"

namespace tfmini::bench {

SeededModel Recommender(int64_t batch, int32_t candidates) {
  constexpr int32_t kColumns = 26;
  constexpr int32_t kNumbers = 13;
  constexpr int32_t kPairs = (kColumns + 1) * (kColumns + 1);
  constexpr int64_t kIds = 8000;
  constexpr int64_t kWidth = 32;
  SeededModel model;
  Layers net(model.graph);
  const auto rows = [&](const char* name, DType type, int32_t width) {
    return net.Op("Reshape", {model.graph.Input(name, type, Shape{-1, candidates, width}), net.Vector({-1, width})});
  };
  const auto layer = [&net](const std::string& x, int64_t from, int64_t to) {
    return net.Op("Relu", {net.Dense(x, from, to, 2)});
  };
  const std::string ids = rows("ids", DType::kInt32, kColumns);
  const std::string bottom = layer(layer(rows("numbers", DType::kFloat32, kNumbers), kNumbers, 128), 128, kWidth);
  const AttrMap one_column = {
      {"begin_mask", Attr::Int(1)}, {"end_mask", Attr::Int(1)}, {"shrink_axis_mask", Attr::Int(2)}};
  std::vector<std::string> parts = {bottom};
  for (int32_t column = 0; column < kColumns; ++column) {
    const std::string id = net.Op(
        "StridedSlice", {ids, net.Vector({0, column}), net.Vector({0, column + 1}), net.Vector({1, 1})}, one_column);
    parts.push_back(net.Op("GatherV2", {net.Uniform({kIds, kWidth}, -0.5F, 0.5F), id, net.Int(0)}));
  }
  const std::string stacked = net.Op("Pack", parts, {{"axis", Attr::Int(1)}});
  std::string x = net.Op("BatchMatMulV2", {stacked, net.Transpose(stacked, {0, 2, 1})});
  x = net.Concat({net.Op("Reshape", {x, net.Vector({-1, kPairs})}), bottom}, 1);
  x = net.Dense(layer(layer(x, kPairs + kWidth, 256), 256, 128), 128, 1);
  model.fetches = {model.graph.Add("scores", "Reshape", {x, net.Vector({-1, candidates})})};
  model.feeds = {{"ids", net.Ids({batch, candidates, kColumns}, kIds)},
                 {"numbers", net.Random({batch, candidates, kNumbers}, -1, 1)}};
  return model;
}

}  // namespace tfmini::bench
