// The hash functions whose values models depend on.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tfmini {

// FarmHash's Fingerprint64.
uint64_t Fingerprint64(std::string_view bytes);

// TensorFlow's fingerprint of two fingerprints, in order.
uint64_t CombineFingerprints(uint64_t first, uint64_t second);

// SipHash-2-4.
uint64_t KeyedHash(const std::array<uint64_t, 2>& key, std::string_view bytes);

}  // namespace tfmini
