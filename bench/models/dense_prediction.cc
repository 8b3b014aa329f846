// Networks whose result is a picture or a volume, and one for video.
#include "bench/models/conv_net.h"
#include "core/shapes.h"

namespace tfmini::bench {
namespace {

// For two or three spatial axes. Batch norms are spelled out, as Keras does it.
class VolumeNet : public Layers {
 public:
  VolumeNet(GraphWriter& graph, int rank) : Layers(graph), rank_(rank) {}

  Map Conv(const Map& x, int64_t channels, const Shape& window, const Shape& strides) {
    Shape filter = WithAxisInserted(WithAxisInserted(window, rank_, x.channels), rank_ + 1, channels);
    const Tensor weights = Weights(filter, 2 / static_cast<double>(window.num_elements() * x.channels));
    return {Op(rank_ == 2 ? "Conv2D" : "Conv3D", {x.name, Const(weights)}, Sliding(strides)), channels};
  }
  Map Conv(const Map& x, int64_t channels, int64_t size) { return Conv(x, channels, Cube(size), Cube(1)); }

  // Doubles the size to `side`.
  Map Up(const Map& x, int64_t channels, int64_t size, int64_t side) {
    std::vector<std::string> sizes(rank_, Int(static_cast<int32_t>(side)));
    sizes.insert(sizes.begin(), Item(Op("Shape", {x.name}), 0));
    sizes.push_back(Int(static_cast<int32_t>(channels)));
    const Shape filter = WithAxisInserted(WithAxisInserted(Cube(size), rank_, channels), rank_ + 1, x.channels);
    const Tensor weights = Weights(filter, 2 / static_cast<double>(Cube(size / 2).num_elements() * x.channels));
    const std::string y = Op(rank_ == 2 ? "Conv2DBackpropInput" : "Conv3DBackpropInputV2",
                             {Op("Pack", sizes), Const(weights), x.name}, Sliding(Cube(2)));
    return {Op("BiasAdd", {y, Uniform({channels}, -0.1F, 0.1F)}), channels};
  }

  Map Down(const Map& x) {
    AttrMap window = Sliding(Cube(2));
    window.Set("ksize", Attr::Ints(window.Ints("strides")));
    return {Op(rank_ == 2 ? "MaxPool" : "MaxPool3D", {x.name}, window), x.channels};
  }

  Map NormRelu(const Map& x) {
    const std::string scaled = Op("Mul", {x.name, Uniform({x.channels}, 0.8F, 1.2F)});
    return {Op("Relu", {Op("AddV2", {scaled, Uniform({x.channels}, -0.1F, 0.1F)})}), x.channels};
  }

  Shape Cube(int64_t size) const { return FilledShape(rank_, size); }

 private:
  AttrMap Sliding(const Shape& strides) const {
    const Shape all = WithAxisInserted(WithAxisInserted(strides, rank_, 1), 0, 1);
    return {{"strides", Attr::Ints({all.begin(), all.end()})}, {"padding", Attr::String("SAME")}};
  }

  int rank_;
};

Map Input(SeededModel& model, Layers& net, int64_t batch, const Shape& item) {
  model.feeds = {{"input", net.Random(WithAxisInserted(item, 0, batch), -1, 1)}};
  return {model.graph.Input("input", DType::kFloat32, WithAxisInserted(item, 0, -1)), item.end()[-1]};
}

}  // namespace

SeededModel UNet(int rank, int64_t batch, int64_t side) {
  constexpr int64_t kWidth = 16;
  const int depth = rank == 2 ? 4 : 3;
  SeededModel model;
  VolumeNet net(model.graph, rank);
  const auto block = [&net](const Map& x, int64_t channels) {
    return net.NormRelu(net.Conv(net.NormRelu(net.Conv(x, channels, 3)), channels, 3));
  };
  Map x = Input(model, net, batch, WithAxisInserted(net.Cube(side), rank, 1));
  std::vector<Map> skips;
  for (int level = 0; level < depth; ++level) x = net.Down(skips.emplace_back(block(x, kWidth << level)));
  x = block(x, kWidth << depth);
  for (int level = depth - 1; level >= 0; --level) {
    const int64_t width = kWidth << level;
    x = block({net.Concat({net.Up(x, width, 2, side >> level).name, skips[level].name}, -1), 2 * width}, width);
  }
  model.fetches = {model.graph.Add("output", "Softmax", {net.Conv(x, 3, 1).name})};
  return model;
}

SeededModel Generator(int64_t batch, int64_t side) {
  constexpr int32_t kFirstSide = 4;
  constexpr int32_t kWidth = 512;
  SeededModel model;
  VolumeNet net(model.graph, 2);
  Map x = Input(model, net, batch, {100});
  const std::string flat = net.Dense(x.name, x.channels, kFirstSide * kFirstSide * kWidth, 3);
  x = {net.Op("Reshape", {flat, net.Vector({-1, kFirstSide, kFirstSide, kWidth})}), kWidth};
  for (int64_t size = 2 * kFirstSide; size <= side; size *= 2)
    x = net.Up(net.NormRelu(x), size == side ? 3 : x.channels / 2, 4, size);
  model.fetches = {model.graph.Add("output", "Tanh", {x.name})};
  return model;
}

SeededModel VideoClassifier(int64_t batch, int64_t side) {
  SeededModel model;
  VolumeNet net(model.graph, 3);
  Map x = Input(model, net, batch, {16, side, side, 3});
  for (const int64_t width : {32, 64, 128, 256}) {
    for (const int64_t stride : {2, 1}) {
      x = net.NormRelu(net.Conv(x, width, {1, 3, 3}, {1, stride, stride}));
      x = net.NormRelu(net.Conv(x, width, {3, 1, 1}, {width > 32 ? stride : 1, 1, 1}));
    }
  }
  const std::string mean = net.Op("Mean", {x.name, net.Vector({1, 2, 3})});
  model.fetches = {model.graph.Add("logits", "Identity", {net.Dense(mean, x.channels, 400)})};
  return model;
}

SeededModel StyleTransfer(int64_t batch, int32_t side) {
  SeededModel model;
  ConvNet net(model.graph, "Relu");
  const auto unit = [&net](const Map& x, int64_t channels, int32_t size, int64_t stride = 1) {
    const int32_t pad = size / 2;
    const std::string amounts = net.Const(Tensor::From<int32_t>({4, 2}, {0, 0, pad, pad, pad, pad, 0, 0}));
    const std::string padded = net.Op("MirrorPad", {x.name, amounts}, {{"mode", Attr::String("REFLECT")}});
    const Tensor filter =
        net.Weights({size, size, x.channels, channels}, 1 / static_cast<double>(size * size * x.channels));
    const std::string y = net.Op("Conv2D", {padded, net.Const(filter)}, Window(stride, "VALID"));
    return Map{net.Normalize(y, {1, 2}, channels, 1e-3F), channels};
  };
  Map x = net.Activate(unit(Input(model, net, batch, {side, side, 3}), 16, 9));
  for (const int64_t channels : {32, 64}) x = net.Activate(unit(x, channels, 3, 2));
  for (int block = 0; block < 5; ++block) x = net.Sum(x, unit(net.Activate(unit(x, 64, 3)), 64, 3));
  for (const int32_t size : {side / 2, side}) {
    x.name = net.Op("ResizeNearestNeighbor", {x.name, net.Vector({size, size})});
    x = net.Activate(unit(x, x.channels / 2, 3));
  }
  model.fetches = {model.graph.Add("output", "Tanh", {unit(x, 3, 9).name})};
  return model;
}

SeededModel Segmenter(int64_t batch, int32_t side) {
  SeededModel model;
  ConvNet net(model.graph, "Relu");
  // Dilated as TensorFlow writes it, on maps of an eighth of the side.
  const auto separable = [&net, side](const Map& x, int64_t channels, int32_t rate) {
    const int32_t spare = (rate - (side + 7) / 8 % rate) % rate;
    const auto by_blocks = [&](const char* op, const std::string& y, int32_t edge) {
      const Tensor amounts = Tensor::From<int32_t>({2, 2}, {edge, edge + spare, edge, edge + spare});
      return net.Op(op, {y, net.Vector({rate, rate}), net.Const(amounts)});
    };
    const std::string filter = net.Const(net.Weights({3, 3, x.channels, 1}, 2.0 / 9));
    const std::string y =
        net.Op("DepthwiseConv2dNative", {by_blocks("SpaceToBatchND", x.name, rate), filter}, Window(1, "VALID"));
    return net.Conv(net.Activate(net.BatchNorm({by_blocks("BatchToSpaceND", y, 0), x.channels})), channels, 1);
  };
  Map x = net.Conv(Input(model, net, batch, {side, side, 3}), 32, 3, 2);
  for (const int64_t channels : {64, 128}) {
    for (const int64_t stride : {2, 1}) x = net.Conv(net.Depthwise(x, stride), channels, 1);
  }
  for (const int32_t rate : {2, 2, 4, 4}) x = separable(x, 256, rate);
  std::vector<std::string> pyramid = {net.Conv(x, 128, 1).name};
  for (const int32_t rate : {6, 12, 18}) pyramid.push_back(separable(x, 128, rate).name);
  x = net.Biased(net.Conv({net.Concat(pyramid, 3), 4 * 128}, 128, 1), 21, 1);
  model.fetches = {model.graph.Add("output", "ResizeBilinear", {x.name, net.Vector({side, side})})};
  return model;
}

}  // namespace tfmini::bench
