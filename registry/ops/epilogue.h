// The ops that fusion makes: a convolution or a matmul, followed by a bias, a residual and an activation, each
// optional.
//
// Such a node has the base op's inputs and attrs, then the bias and the residual as further inputs. The bias is a
// constant vector with one value for each output channel. The residual broadcasts, like any operand of an addition.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/attr.h"
#include "registry/ops/activation.h"

namespace tfmini {

inline constexpr std::string_view kEpilogueBases[] = {"Conv2D", "DepthwiseConv2dNative", "Conv2DBackpropInput",
                                                      "Conv3D", "MatMul"};
// In the order of Activation, from its second value on.
inline constexpr std::string_view kEpilogueActivations[] = {"Relu", "Relu6",     "LeakyRelu", "Elu",    "Sigmoid",
                                                            "Tanh", "_GeluTanh", "_GeluErf",  "_Swish", "_HardSwish"};

// kNone for any other op.
inline Activation ActivationOf(std::string_view op) {
  for (size_t i = 0; i < std::size(kEpilogueActivations); ++i) {
    if (kEpilogueActivations[i] == op) return static_cast<Activation>(i + 1);
  }
  return Activation::kNone;
}

inline std::string FusedOp(std::string_view base) { return std::string(base) + "+Epilogue"; }
// Any other op is its own base.
inline std::string_view BaseOp(std::string_view op) { return op.substr(0, op.find("+Epilogue")); }

struct Epilogue {
  int bias = -1;  // Input numbers, or -1.
  int residual = -1;
  std::string activation;  // An op's name, or empty.
  float alpha = 0;         // Of LeakyRelu.

  // A factor for each output channel that the weights are still to be multiplied by, or none. Only the nodes that
  // tuned kernels serve keep one, since those apply it as they pack.
  std::vector<float> scale;

  // Empty for a node that is not fused.
  static Epilogue Of(const AttrMap& attrs) {
    if (!attrs.Has("+activation")) return {};
    return {static_cast<int>(attrs.Int("+bias")), static_cast<int>(attrs.Int("+residual")), attrs.String("+activation"),
            attrs.Float("+alpha"), attrs.Floats("+scale")};
  }

  void WriteTo(AttrMap& attrs) const {
    attrs.Set("+bias", Attr::Int(bias));
    attrs.Set("+residual", Attr::Int(residual));
    attrs.Set("+activation", Attr::String(activation));
    attrs.Set("+alpha", Attr::Float(alpha));
    attrs.Set("+scale", Attr::Floats(scale));
  }
};

}  // namespace tfmini
