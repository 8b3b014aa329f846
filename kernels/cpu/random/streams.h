// Where a random op's stream comes from.
#pragma once

#include "ir/attr.h"
#include "kernels/cpu/random/philox.h"

namespace tfmini {

// TensorFlow sets aside this many counter values for each element, whatever it uses.
inline constexpr uint64_t kCountersForEachElement = 256;

// TensorFlow's numbers for algorithms.
inline constexpr int32_t kPhilox = 1;
inline constexpr int32_t kAnyAlgorithm = 3;

// From the attrs "seed" and "seed2". With both 0, the stream is a different one each time.
Philox SeededStream(const AttrMap& attrs);

// Throws Error unless the scalar names Philox or leaves the choice open.
void RequirePhilox(const Tensor& algorithm);

}  // namespace tfmini
