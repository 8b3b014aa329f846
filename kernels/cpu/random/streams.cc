#include "kernels/cpu/random/streams.h"

#include <random>

#include "core/tensors.h"

namespace tfmini {

Philox SeededStream(const AttrMap& attrs) {
  const auto seed = static_cast<uint64_t>(attrs.Int("seed"));
  const auto seed2 = static_cast<uint64_t>(attrs.Int("seed2"));
  if (seed != 0 || seed2 != 0) return {seed, 0, seed2};
  std::random_device entropy;
  std::uniform_int_distribution<uint64_t> any;
  return {any(entropy), 0, any(entropy)};
}

void RequirePhilox(const Tensor& algorithm) {
  RequireRank(algorithm, 0, "alg");
  const int64_t number = IntAt(algorithm, 0);
  if (number != kPhilox && number != kAnyAlgorithm) {
    Fail(ErrorCode::kUnsupported, "alg is {}, but only {} (Philox) and {} (any) are supported", number, kPhilox,
         kAnyAlgorithm);
  }
}

}  // namespace tfmini
