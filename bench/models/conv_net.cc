#include "bench/models/conv_net.h"

namespace tfmini::bench {

AttrMap Window(int64_t stride, const char* padding) {
  return {{"strides", Attr::Ints({1, stride, stride, 1})}, {"padding", Attr::String(padding)}};
}

AttrMap PoolWindow(int64_t size, int64_t stride) {
  AttrMap attrs = Window(stride, "SAME");
  attrs.Set("ksize", Attr::Ints({1, size, size, 1}));
  return attrs;
}

Map ConvNet::Conv(const Map& x, int64_t channels, int64_t size, int64_t stride, const char* padding) {
  return Activate(Normalized("Conv2D", x, {size, size, x.channels, channels}, Window(stride, padding), 2, 1));
}

Map ConvNet::Depthwise(const Map& x, int64_t stride, int64_t size) {
  return Activate(Normalized("DepthwiseConv2dNative", x, {size, size, x.channels, 1}, Window(stride, "SAME"), 2, 1));
}

Map ConvNet::Halve(const Map& x, int64_t channels, int32_t size) {
  const int32_t pad = size / 2;
  const std::string amounts = Const(Tensor::From<int32_t>({4, 2}, {0, 0, pad, pad, pad, pad, 0, 0}));
  return Conv({Op("Pad", {x.name, amounts}), x.channels}, channels, size, 2, "VALID");
}

Map ConvNet::Project(const Map& x, int64_t channels, int64_t stride, float scale) {
  return Normalized("Conv2D", x, {1, 1, x.channels, channels}, Window(stride, "SAME"), 1, scale);
}

Map ConvNet::Biased(const Map& x, int64_t channels, int64_t size, double gain, float bias) {
  const Tensor filter =
      Weights({size, size, x.channels, channels}, gain / static_cast<double>(size * size * x.channels));
  const std::string y = Op("Conv2D", {x.name, Const(filter)}, Window(1, "SAME"));
  return {Op("BiasAdd", {y, Uniform({channels}, bias - 0.1F, bias + 0.1F)}), channels};
}

Map ConvNet::Normalized(const std::string& op, const Map& x, const Shape& filter, const AttrMap& window, double gain,
                        float scale) {
  const bool is_depthwise = op != "Conv2D";
  const int64_t channels = is_depthwise ? x.channels : filter[3];
  const auto fan_in = static_cast<double>(filter[0] * filter[1] * (is_depthwise ? 1 : x.channels));
  return BatchNorm({Op(op, {x.name, Const(Weights(filter, gain / fan_in))}, window), channels}, scale);
}

Map ConvNet::BatchNorm(const Map& x, float scale) {
  const Shape each = {x.channels};
  return {Op("FusedBatchNorm",
             {x.name, Uniform(each, 0.8F * scale, 1.2F * scale), Uniform(each, -0.1F, 0.1F), Uniform(each, -0.1F, 0.1F),
              Uniform(each, 0.8F, 1.3F)},
             {{"is_training", Attr::Bool(false)}, {"epsilon", Attr::Float(1e-3F)}}),
          x.channels};
}

}  // namespace tfmini::bench
