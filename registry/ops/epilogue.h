// What a convolution or a matmul can take in from the nodes after it: a bias, a residual and an activation, each
// optional.
//
// Such a node has its op's inputs, then the bias and the residual. The bias is a constant vector with one value for
// each output channel. The residual broadcasts, like any operand of an addition.
#pragma once

#include <optional>
#include <vector>

#include "ir/op.h"
#include "ir/op_info.h"
#include "registry/ops/activation.h"

namespace tfmini {

struct Node;

struct Epilogue {
  int bias = -1;  // Input numbers, or -1.
  int residual = -1;
  Op activation;    // One whose record names an Activation, or none.
  float alpha = 0;  // Of LeakyRelu.

  // A factor for each output channel that the weights are still to be multiplied by, or none. Only the nodes that
  // tuned kernels serve keep one, since those apply it as they pack.
  std::vector<float> scale;

  Activation kind() const { return activation->activation; }
};

// Of the ops with kTakesEpilogue.
struct ProductParams final : Params {
  std::string ToString() const override;

  // On a MatMul that does not transpose a: all the axes of a but the last count as rows, and stay as they are.
  bool any_rank = false;
  bool takes_bfloat16 = false;  // The CPU may round the factors to that type. Attention can have this too.
  std::optional<Epilogue> epilogue;
};

// These take a Node or a NodeView.
template <class N>
bool IsAnyRank(const N& node) {
  const auto* params = node.template As<ProductParams>();
  return params != nullptr && params->any_rank;
}
template <class N>
bool TakesBFloat16(const N& node) {
  const auto* params = node.template As<ProductParams>();
  return params != nullptr && params->takes_bfloat16;
}
template <class N>
bool HasEpilogue(const N& node) {
  const auto* params = node.template As<ProductParams>();
  return params != nullptr && params->epilogue;
}
// One that does nothing, if the node has none.
template <class N>
Epilogue EpilogueOf(const N& node) {
  const auto* params = node.template As<ProductParams>();
  return params != nullptr ? params->epilogue.value_or(Epilogue()) : Epilogue();
}

// Gives the node the epilogue, and the body that spells it out. The node must have the further inputs already.
void SetEpilogue(Node& node, Epilogue epilogue);

}  // namespace tfmini
