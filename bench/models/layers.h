// What the model builders share. Functions that add nodes return the name of the result.
#pragma once

#include "bench/models/models.h"

namespace tfmini::bench {

class Layers {
 public:
  explicit Layers(GraphWriter& graph) : graph_(graph) {}

  // A node that is named after its op.
  std::string Op(const std::string& op, std::vector<std::string> inputs, AttrMap attrs = {});

  std::string Const(const Tensor& value) { return graph_.Const(value, "", pivot_); }
  std::string Int(int32_t value) { return Const(Tensor::Scalar(value)); }
  std::string Float(float value) { return Const(Tensor::Scalar(value)); }
  std::string Vector(const std::vector<int32_t>& values) { return Const(Ints(values)); }

  Tensor Random(const Shape& shape, float low, float high) { return RandomFloats(shape, random_, low, high); }
  std::string Uniform(const Shape& shape, float low, float high) { return Const(Random(shape, low, high)); }
  // int32 values from 0 to `limit` - 1.
  Tensor Ids(const Shape& shape, int64_t limit);
  // With a mean of 0. A variance of 1 / fan-in keeps the scale of a layer's input.
  Tensor Weights(const Shape& shape, double variance);

  // Element `index` of the first axis.
  std::string Item(const std::string& x, int32_t index);
  std::string Transpose(const std::string& x, const std::vector<int32_t>& order);
  std::string Concat(std::vector<std::string> parts, int32_t axis);
  // `gain` is the ratio of the output's variance to the input's.
  std::string Dense(const std::string& x, int64_t from, int64_t to, double gain = 1);
  // On the last axis of a tensor of any rank.
  std::string Pointwise(const std::string& x, int64_t from, int64_t to, double gain = 1);
  // Over `axes`, with a scale and an offset for each channel, as tf.nn.moments and tf.nn.batch_normalization spell it.
  std::string Normalize(const std::string& x, const std::vector<int32_t>& axes, int64_t channels, float epsilon);
  std::string Gelu(const std::string& x);

 private:
  friend class WhileLoop;

  GraphWriter& graph_;
  std::vector<std::string> pivot_;  // The control input that keeps a constant inside the loop that is being written.
  std::mt19937 random_{1};
};

}  // namespace tfmini::bench
