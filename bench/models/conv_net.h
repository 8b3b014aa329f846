// The layers of convolutional networks.
#pragma once

#include "bench/models/layers.h"

namespace tfmini::bench {

struct Map {
  std::string name;
  int64_t channels = 0;
};

AttrMap Window(int64_t stride, const char* padding);
AttrMap PoolWindow(int64_t size, int64_t stride);

// A rectifier halves the energy, which the weights before it make up for.
class ConvNet : public Layers {
 public:
  ConvNet(GraphWriter& graph, const char* activation) : Layers(graph), activation_(activation) {}

  Map Activate(const Map& x) { return {Op(activation_, {x.name}), x.channels}; }
  Map Sum(const Map& a, const Map& b) { return {Op("Add", {a.name, b.name}), a.channels}; }
  // With a stride of 2.
  Map MaxPool(const Map& x, int64_t size) { return {Op("MaxPool", {x.name}, PoolWindow(size, 2)), x.channels}; }

  // These end in a batch norm and the activation.
  Map Conv(const Map& x, int64_t channels, int64_t size, int64_t stride = 1, const char* padding = "SAME");
  Map Depthwise(const Map& x, int64_t stride, int64_t size = 3);
  // A stride of 2 with the same padding on both sides, which SAME does not give.
  Map Halve(const Map& x, int64_t channels, int32_t size);

  Map BatchNorm(const Map& x, float scale = 1);
  // Pointwise, with a batch norm alone.
  Map Project(const Map& x, int64_t channels, int64_t stride, float scale);
  // With biases around `bias` alone. `gain` is the ratio of the output's variance to the input's.
  Map Biased(const Map& x, int64_t channels, int64_t size, double gain = 1, float bias = 0);

  // Over the rows and columns, which stay as axes of size 1.
  std::string Average(const std::string& x) {
    return Op("Mean", {x, Vector({1, 2})}, {{"keep_dims", Attr::Bool(true)}});
  }

 private:
  Map Normalized(const std::string& op, const Map& x, const Shape& filter, const AttrMap& window, double gain,
                 float scale);
  const char* activation_;
};

}  // namespace tfmini::bench
