// What a convolution or a matmul can take in from the nodes before it, each optional: a concat along the channels, then
// activation((x - mean) * gain + offset).
//
// The op _Prologue has a body, whose last node is the product. It has that node's inputs, with the first part of the
// concat in first place; then the other parts; and then the gate.
#pragma once

#include <string>
#include <vector>

#include "ir/op.h"
#include "registry/ops/activation.h"

namespace tfmini {

struct Prologue final : Params {
  std::string ToString() const override;

  int rank = 0;  // Of each part.
  int64_t channels = 0;
  int parts = 1;
  // All or none have a value for each channel.
  std::vector<float> mean;
  std::vector<float> gain;
  std::vector<float> offset;
  bool has_gate = false;  // A tensor that takes the gain's place, with a value for each image and channel.
  Activation activation = Activation::kNone;
  float alpha = 0;  // Of LeakyRelu.
};

}  // namespace tfmini
