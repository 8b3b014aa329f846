#include <cmath>
#include <numbers>

#include "bench/models/layers.h"

namespace tfmini::bench {
namespace {

constexpr double kBranchGain = 0.1;

class BertWriter {
 public:
  BertWriter(SeededModel& model, const BertSizes& sizes)
      : model_(model), graph_(model.graph), net_(model.graph), sizes_(sizes) {}

  void Write() {
    const int64_t hidden = sizes_.hidden;
    for (const char* name : {"input_ids", "input_mask", "segment_ids"}) {
      graph_.Input(name, DType::kInt32, Shape{-1, sizes_.tokens});
    }
    batch_ = net_.Item(net_.Op("Shape", {"input_ids"}), 0);
    std::string x = net_.Op("Reshape", {LayerNorm(Embeddings()), net_.Vector({-1, sizes_.hidden})});
    const std::string mask =
        net_.Op("Cast", {Batched("input_mask", {1, sizes_.tokens})}, {{"DstT", Attr::Type(DType::kFloat32)}});
    const std::string ones = net_.Op("Fill", {BatchShape({sizes_.tokens, 1}), net_.Float(1)});
    const std::string visible = net_.Op("Mul", {ones, mask});
    for (int layer = 0; layer < sizes_.layers; ++layer) {
      x = LayerNorm(net_.Op("Add", {net_.Dense(Attention(x, visible), hidden, hidden, kBranchGain), x}));
      const std::string wide = Gelu(net_.Dense(x, hidden, 4 * hidden));
      x = LayerNorm(net_.Op("Add", {net_.Dense(wide, 4 * hidden, hidden, kBranchGain), x}));
    }
    x = graph_.Add("sequence", "Identity", {Batched(x, {sizes_.tokens, sizes_.hidden})});
    std::string first = net_.Op("Slice", {x, net_.Vector({0, 0, 0}), net_.Vector({-1, 1, -1})});
    first = net_.Op("Squeeze", {first}, {{"squeeze_dims", Attr::Ints({1})}});
    model_.fetches = {graph_.Add("pooled", "Tanh", {net_.Dense(first, hidden, hidden)}), x};
    DrawFeeds();
  }

 private:
  std::string BatchShape(const std::vector<int32_t>& rest) {
    std::vector<std::string> dims = {batch_};
    for (const int32_t dim : rest) dims.push_back(net_.Int(dim));
    return net_.Op("Pack", dims);
  }

  std::string Batched(const std::string& x, const std::vector<int32_t>& rest) {
    return net_.Op("Reshape", {x, BatchShape(rest)});
  }

  std::string Embeddings() {
    const auto table = [this](const Shape& shape) { return net_.Uniform(shape, -0.04F, 0.04F); };
    const auto flat = [this](const char* ids) { return net_.Op("Reshape", {ids, net_.Vector({-1})}); };
    const std::string words =
        net_.Op("GatherV2", {table({sizes_.vocabulary, sizes_.hidden}), flat("input_ids"), net_.Int(0)});
    const std::string hot = net_.Op("OneHot", {flat("segment_ids"), net_.Int(2), net_.Float(1), net_.Float(0)});
    const std::string segments = net_.Op("MatMul", {hot, table({2, sizes_.hidden})});
    const std::vector<int32_t> rest = {sizes_.tokens, sizes_.hidden};
    const std::string sum = net_.Op("Add", {Batched(words, rest), Batched(segments, rest)});
    return net_.Op("Add", {sum, table({1, sizes_.tokens, sizes_.hidden})});
  }

  std::string LayerNorm(const std::string& x) { return net_.Normalize(x, {-1}, sizes_.hidden, 1e-12F); }

  std::string Gelu(const std::string& x) {
    std::string y = net_.Op("Mul", {net_.Float(0.044715F), net_.Op("Pow", {x, net_.Float(3)})});
    y = net_.Op("Mul", {net_.Float(std::sqrt(2 / std::numbers::pi_v<float>)), net_.Op("Add", {x, y})});
    y = net_.Op("Add", {net_.Float(1), net_.Op("Tanh", {y})});
    return net_.Op("Mul", {x, net_.Op("Mul", {net_.Float(0.5F), y})});
  }

  std::string Attention(const std::string& x, const std::string& visible) {
    const int32_t width = sizes_.hidden / sizes_.heads;
    const auto heads = [&] {
      const std::string y = net_.Dense(x, sizes_.hidden, sizes_.hidden);
      return net_.Transpose(Batched(y, {sizes_.tokens, sizes_.heads, width}), {0, 2, 1, 3});
    };
    std::string y = net_.Op("BatchMatMulV2", {heads(), heads()}, {{"adj_y", Attr::Bool(true)}});
    y = net_.Op("Mul", {y, net_.Float(1 / std::sqrt(static_cast<float>(width)))});
    const std::string masked = net_.Op("Sub", {net_.Float(1), net_.Op("ExpandDims", {visible, net_.Int(1)})});
    y = net_.Op("Softmax", {net_.Op("Add", {y, net_.Op("Mul", {masked, net_.Float(-10000)})})});
    y = net_.Transpose(net_.Op("BatchMatMulV2", {y, heads()}), {0, 2, 1, 3});
    return net_.Op("Reshape", {y, net_.Vector({-1, sizes_.hidden})});
  }

  // Two sentences, and an eighth of padding.
  void DrawFeeds() {
    const Shape shape = {sizes_.batch, sizes_.tokens};
    std::mt19937 random(1);
    std::vector<int32_t> ids;
    std::vector<int32_t> mask;
    std::vector<int32_t> segments;
    for (int64_t i = 0; i < shape.num_elements(); ++i) {
      const int64_t position = i % sizes_.tokens;
      const bool is_word = position < sizes_.tokens - sizes_.tokens / 8;
      ids.push_back(is_word ? static_cast<int32_t>(random() % sizes_.vocabulary) : 0);
      mask.push_back(is_word ? 1 : 0);
      segments.push_back(is_word && position >= sizes_.tokens / 2 ? 1 : 0);
    }
    model_.feeds = {{"input_ids", Tensor::From(shape, ids)},
                    {"input_mask", Tensor::From(shape, mask)},
                    {"segment_ids", Tensor::From(shape, segments)}};
  }

  SeededModel& model_;
  GraphWriter& graph_;
  Layers net_;
  BertSizes sizes_;
  std::string batch_;
};

}  // namespace

SeededModel Bert(const BertSizes& sizes) {
  SeededModel model;
  BertWriter(model, sizes).Write();
  return model;
}

}  // namespace tfmini::bench
