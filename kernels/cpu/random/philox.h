// Philox4x32-10, the counter-based generator of Salmon et al. (2011), which TensorFlow uses too.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace tfmini {

// A stream of 32-bit words, four for each value of a 128-bit counter.
class Philox {
 public:
  Philox(uint64_t key, uint64_t counter_low, uint64_t counter_high)
      : key_(key), low_(counter_low), high_(counter_high) {}

  // The stream that starts `blocks` counter values after this one's next.
  Philox Skipped(uint64_t blocks) const { return {key_, low_ + blocks, high_ + (low_ + blocks < low_ ? 1 : 0)}; }

  uint32_t Next() {
    if (used_ == block_.size()) Refill();
    return block_[used_++];
  }

  // Two words, the low one first.
  uint64_t Next64() {
    const uint64_t low = Next();
    return low | uint64_t{Next()} << 32;
  }

  // Uniform in [0, 1), with `bits` bits.
  float NextFloat(int bits = 23) { return std::bit_cast<float>(0x3f800000U | (Next() << (23 - bits) & 0x7fffffU)) - 1; }

  double NextDouble() {
    return std::bit_cast<double>(0x3ffULL << 52 | (std::rotl(Next64(), 32) & ((1ULL << 52) - 1))) - 1;
  }

 private:
  static uint32_t Low(uint64_t x) { return static_cast<uint32_t>(x); }
  static uint32_t High(uint64_t x) { return static_cast<uint32_t>(x >> 32); }

  void Refill() {
    std::array<uint32_t, 4> x = {Low(low_), High(low_), Low(high_), High(high_)};
    for (uint32_t round = 0; round < 10; ++round) {
      const uint64_t first = uint64_t{0xD2511F53} * x[0];
      const uint64_t second = uint64_t{0xCD9E8D57} * x[2];
      x = {High(second) ^ x[1] ^ (Low(key_) + round * 0x9E3779B9U), Low(second),
           High(first) ^ x[3] ^ (High(key_) + round * 0xBB67AE85U), Low(first)};
    }
    block_ = x;
    used_ = 0;
    if (++low_ == 0) ++high_;
  }

  uint64_t key_;
  uint64_t low_;
  uint64_t high_;
  std::array<uint32_t, 4> block_ = {};
  uint32_t used_ = 4;
};

template <class T>
T NextUniform(Philox& words, int float_bits = 23) {
  if constexpr (std::is_same_v<T, double>) return words.NextDouble();
  return words.NextFloat(float_bits);
}

// The Box-Muller transform.
template <class T>
std::array<T, 2> NextNormalPair(Philox& words) {
  const T radius = std::sqrt(-2 * std::log(std::max(NextUniform<T>(words), T(1e-7))));
  const auto angle = static_cast<T>(2 * std::numbers::pi * NextUniform<T>(words));
  return {radius * std::sin(angle), radius * std::cos(angle)};
}

}  // namespace tfmini
