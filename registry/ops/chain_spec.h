// The op that connected element-wise float32 ops become. It is defined by its body.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "registry/kernel.h"
#include "registry/ops/chain_limits.h"

namespace tfmini {

// The body as a program over numbered values: the node's inputs, then the result of each step.
class ChainSpec {
 public:
  static constexpr int kConstant = -1;

  struct Operand {
    int value = kConstant;
    float constant = 0;
  };
  // LeakyRelu has its slope as a second operand. Any other unary op has its operand twice.
  struct Step {
    Op op;
    Operand a;
    Operand b;
    bool adds_bias;  // Then `op` is AddV2, with the stricter shapes of BiasAdd.
    int place;       // Where the result can be kept. It is one that no value which is still needed has.
  };

  explicit ChainSpec(const NodeView& node);

  int inputs() const { return inputs_; }
  const std::vector<Step>& steps() const { return steps_; }
  int places() const { return places_; }

  // Works out the shapes of all values. Returns false if some step would refuse its operands.
  bool Resolve(const KernelContext& context);
  const Shape& ShapeOf(int value) const { return shapes_[value]; }
  const Shape& result() const { return shapes_.back(); }

  // It may be the memory of any input of its size, so only the last step may write to it.
  Tensor& AllocateResult(KernelContext& context) const;

 private:
  void AssignPlaces();

  int inputs_;
  int places_ = 0;
  std::vector<Step> steps_;
  std::vector<Shape> shapes_;
};

// How to walk over an operand so as to broadcast it to a shape that is not empty. Axes come innermost first, with like
// neighbours merged. There is at least one, and the first stride is 0 or 1.
struct Spread {
  Spread() = default;
  Spread(const Shape& operand, const Shape& result);

  Shape dims;
  Shape strides;
};

}  // namespace tfmini
