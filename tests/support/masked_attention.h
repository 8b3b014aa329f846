// Attentions whose queries see all keys, some, one or none, for the fused kernel of any device.
#pragma once

#include <string>
#include <vector>

#include "tfmini/session.h"

namespace tfmini::test {

struct MaskedAttention {
  // A selection puts the fill, or 0 after the softmax. Arithmetic adds the fill, or multiplies by 0 after the softmax.
  enum class Mask : uint8_t { kNone, kSelect, kSelectInverse, kArithmetic };

  std::string Name() const;
  // How the fused step on `backend` differs from the plain kernels, or nothing.
  std::string Check(const SessionOptions& options, const std::string& backend) const;

  Mask before;
  Mask after;
  float fill;
  float hidden;  // Is added to the queries that see no key, and to a key that few queries see.
  int64_t keys;
};

std::vector<MaskedAttention> MaskedAttentions();

}  // namespace tfmini::test
