// SSD (Liu et al.) on MobileNetV1 (Howard et al.), with the stages that an exported detector has around the network.
#include <cmath>

#include "bench/models/conv_net.h"
#include "bench/models/while_loop.h"

namespace tfmini::bench {
namespace {

constexpr int kFeatureMaps = 6;
constexpr float kScoreThreshold = 0.3F;
constexpr float kOverlapThreshold = 0.6F;
// With these, under 1% of the pairs of anchor and class pass the threshold.
constexpr double kHeadGain = 16;
constexpr float kClassBias = -4;

struct Detections {
  std::string boxes;  // [count, 4]
  std::string scores;
  std::string classes;
};

// The heights and widths of the anchors in one cell of feature map `level`.
std::vector<std::pair<float, float>> AnchorSizes(int level) {
  const auto scale = [](int i) { return std::fmin(0.2F + 0.15F * static_cast<float>(i), 1.0F); };
  const auto size = [](float side, float ratio) { return std::pair(side / std::sqrt(ratio), side * std::sqrt(ratio)); };
  const float side = scale(level);
  if (level == 0) return {size(0.1F, 1), size(side, 2), size(side, 0.5F)};
  return {size(side, 1), size(side, 2),        size(side, 0.5F),
          size(side, 3), size(side, 1 / 3.0F), size(std::sqrt(side * scale(level + 1)), 1)};
}

class SsdWriter {
 public:
  SsdWriter(SeededModel& model, const SsdSizes& sizes) : model_(model), net_(model.graph, "Relu6"), sizes_(sizes) {}

  void Write() {
    const std::string pictures = model_.graph.Input("image_tensor", DType::kUInt8, Shape{-1, -1, -1, 3});
    batch_ = net_.Item(net_.Op("Shape", {pictures}), 0);
    std::vector<std::string> offsets;
    std::vector<std::string> logits;
    const int32_t labels = sizes_.classes + 1;
    int level = 0;
    for (const Map& map : FeatureMaps({Preprocessed(pictures), 3})) {
      const int64_t anchors = std::ssize(AnchorSizes(level++));
      offsets.push_back(Batched(net_.Biased(map, anchors * 4, 1, kHeadGain).name, 4));
      logits.push_back(Batched(net_.Biased(map, anchors * labels, 1, kHeadGain, kClassBias).name, labels));
    }
    const std::string boxes = Decoded(net_.Concat(offsets, 1));
    const std::string scores = net_.Op("Sigmoid", {net_.Concat(logits, 1)});
    // Class 0 is the background.
    Postprocess(boxes, net_.Op("Slice", {scores, net_.Vector({0, 0, 1}), net_.Vector({-1, -1, -1})}));
    DrawPictures();
  }

 private:
  std::string AsFloat(const std::string& x) { return net_.Op("Cast", {x}, {{"DstT", Attr::Type(DType::kFloat32)}}); }
  std::string Flat(const std::string& x) { return net_.Op("Reshape", {x, net_.Vector({-1})}); }
  std::string Gather(const std::string& x, const std::string& rows) {
    return net_.Op("GatherV2", {x, rows, net_.Int(0)});
  }
  std::string Batched(const std::string& x, int32_t width) {
    return net_.Op("Reshape", {x, net_.Op("Pack", {batch_, net_.Int(-1), net_.Int(width)})});
  }

  std::string Preprocessed(const std::string& pictures) {
    const std::string floats = AsFloat(pictures);
    WhileLoop loop(net_, batch_, batch_);
    std::string y = net_.Op("ExpandDims", {loop.Read(floats), net_.Int(0)});
    y = net_.Op("ResizeBilinear", {y, net_.Vector({sizes_.side, sizes_.side})});
    y = loop.Collect(net_.Op("Squeeze", {y}, {{"squeeze_dims", Attr::Ints({0})}}));
    loop.Leave();
    return net_.Op("Sub", {net_.Op("Mul", {net_.Float(2.0F / 255), y}), net_.Float(1)});
  }

  std::vector<Map> FeatureMaps(Map x) {
    const auto separable = [&](int64_t channels, int64_t stride) {
      x = net_.Conv(net_.Depthwise(x, stride), channels, 1);
    };
    x = net_.Conv(x, 32, 3, 2);
    separable(64, 1);
    std::vector<Map> maps;
    for (const int64_t channels : {128, 256, 512, 1024}) {
      separable(channels, 2);
      for (int unit = 0; unit < (channels == 512 ? 5 : 1); ++unit) separable(channels, 1);
      if (channels >= 512) maps.push_back(x);
    }
    for (const int64_t channels : {512, 256, 256, 128}) {
      maps.push_back(net_.Conv(net_.Conv(maps.back(), channels / 2, 1), channels, 3, 2));
    }
    return maps;
  }

  // [4, anchors]: the centres' y and x, the heights and the widths.
  Tensor Anchors() const {
    std::vector<float> rows[4];
    for (int level = 0; level < kFeatureMaps; ++level) {
      const int cells = (sizes_.side - 1) / (16 << level) + 1;
      const auto centre = [cells](int cell) { return (static_cast<float>(cell) + 0.5F) / static_cast<float>(cells); };
      for (int cell = 0; cell < cells * cells; ++cell) {
        for (const auto& [height, width] : AnchorSizes(level)) {
          const float anchor[] = {centre(cell / cells), centre(cell % cells), height, width};
          for (int i = 0; i < 4; ++i) rows[i].push_back(anchor[i]);
        }
      }
    }
    const int64_t anchors = std::ssize(rows[0]);
    for (int i = 1; i < 4; ++i) rows[0].insert(rows[0].end(), rows[i].begin(), rows[i].end());
    return Tensor::From<float>({4, anchors}, rows[0]);
  }

  // From offsets to corners, both [batch, anchors, 4].
  std::string Decoded(const std::string& offsets) {
    const AttrMap four = {{"num", Attr::Int(4)}};
    const std::string tiled = net_.Op("Tile", {net_.Const(Anchors()), net_.Op("Pack", {net_.Int(1), batch_})});
    const std::string anchors = net_.Op("Unpack", {tiled}, four);
    const std::string rows = net_.Op("Reshape", {offsets, net_.Vector({-1, 4})});
    const std::string codes = net_.Op("Unpack", {net_.Transpose(rows, {1, 0})}, four);
    std::vector<std::string> corners(4);
    for (int axis = 0; axis < 2; ++axis) {
      const std::string at = ":" + std::to_string(axis);
      const std::string across = ":" + std::to_string(axis + 2);
      const std::string shift = net_.Op("Mul", {net_.Op("RealDiv", {codes + at, net_.Float(10)}), anchors + across});
      const std::string centre = net_.Op("Add", {shift, anchors + at});
      const std::string growth = net_.Op("Exp", {net_.Op("RealDiv", {codes + across, net_.Float(5)})});
      const std::string half = net_.Op("RealDiv", {net_.Op("Mul", {growth, anchors + across}), net_.Float(2)});
      corners[axis] = net_.Op("Sub", {centre, half});
      corners[axis + 2] = net_.Op("Add", {centre, half});
    }
    return Batched(net_.Transpose(net_.Op("Pack", corners), {1, 0}), 4);
  }

  std::string Clipped(const std::string& boxes) {
    const std::string sides = net_.Op("Split", {net_.Int(1), boxes}, {{"num_split", Attr::Int(4)}});
    std::vector<std::string> clipped;
    for (const char* side : {":0", ":1", ":2", ":3"}) {
      clipped.push_back(net_.Op("Maximum", {net_.Op("Minimum", {sides + side, net_.Float(1)}), net_.Float(0)}));
    }
    return net_.Concat(clipped, 1);
  }

  Detections OfClass(const std::string& all_boxes, const std::string& all_scores, int32_t label) {
    std::string scores = Flat(net_.Op("Slice", {all_scores, net_.Vector({0, label}), net_.Vector({-1, 1})}));
    const std::string passed = Flat(net_.Op("Where", {net_.Op("Greater", {scores, net_.Float(kScoreThreshold)})}));
    const std::string boxes = Clipped(Gather(all_boxes, passed));
    scores = Gather(scores, passed);
    const std::string kept = net_.Op(
        "NonMaxSuppressionV3", {boxes, scores, AtMost(scores), net_.Float(kOverlapThreshold), net_.Float(-INFINITY)});
    scores = Gather(scores, kept);
    return {Gather(boxes, kept), scores,
            net_.Op("Add", {net_.Op("ZerosLike", {scores}), net_.Float(static_cast<float>(label + 1))})};
  }

  // How many of `scores` may be detections.
  std::string AtMost(const std::string& scores) {
    return net_.Op("Minimum", {net_.Int(sizes_.detections), net_.Item(net_.Op("Shape", {scores}), 0)});
  }

  void Postprocess(const std::string& batch_boxes, const std::string& batch_scores) {
    WhileLoop loop(net_, batch_, batch_);
    const std::string all_boxes = loop.Read(batch_boxes);
    const std::string all_scores = loop.Read(batch_scores);
    std::vector<std::string> boxes;
    std::vector<std::string> scores;
    std::vector<std::string> classes;
    for (int32_t label = 0; label < sizes_.classes; ++label) {
      const Detections found = OfClass(all_boxes, all_scores, label);
      boxes.push_back(found.boxes);
      scores.push_back(found.scores);
      classes.push_back(found.classes);
    }
    const std::string joined = net_.Concat(scores, 0);
    const std::string count = AtMost(joined);
    const std::string best = net_.Op("TopKV2", {joined, count}) + ":1";
    const std::string rows = net_.Op("Pack", {net_.Int(0), net_.Op("Sub", {net_.Int(sizes_.detections), count})});
    const auto output = [&](const char* name, const std::string& y) {
      model_.fetches.push_back(model_.graph.Add(name, "Identity", {loop.Collect(y)}));
    };
    const auto padded = [&](const std::string& x, const std::vector<std::string>& amounts) {
      return net_.Op("Pad", {Gather(x, best), net_.Op("Pack", amounts)});
    };
    output("detection_boxes", padded(net_.Concat(boxes, 0), {rows, net_.Vector({0, 0})}));
    output("detection_scores", padded(joined, {rows}));
    output("detection_classes", padded(net_.Concat(classes, 0), {rows}));
    output("num_detections", AsFloat(count));
    loop.Leave();
  }

  // Squares of one colour, since resizing would turn noise grey.
  void DrawPictures() {
    constexpr int64_t kSquare = 8;
    const int64_t height = sizes_.side * 8 / 5;
    const int64_t width = height * 4 / 3;
    const int64_t across = width / kSquare + 1;
    const Tensor colours = net_.Random({sizes_.batch * height / kSquare + 1, across, 3}, 0, 255);
    Tensor pictures(DType::kUInt8, {sizes_.batch, height, width, 3});
    const auto* colour = colours.data<float>();
    auto* pixels = pictures.data<uint8_t>();
    for (int64_t i = 0; i < pictures.size(); ++i) {
      const int64_t square = i / 3 / width / kSquare * across + i / 3 % width / kSquare;
      pixels[i] = static_cast<uint8_t>(colour[square * 3 + i % 3]);
    }
    model_.feeds = {{"image_tensor", pictures}};
  }

  SeededModel& model_;
  ConvNet net_;
  SsdSizes sizes_;
  std::string batch_;
};

}  // namespace

SeededModel SsdMobileNetV1(const SsdSizes& sizes) {
  SeededModel model;
  SsdWriter(model, sizes).Write();
  return model;
}

}  // namespace tfmini::bench
