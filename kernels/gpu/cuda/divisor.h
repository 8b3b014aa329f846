#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace tfmini::gpu {

// Divides numbers below 2^31 by a multiplication.
class Divisor {
 public:
  Divisor() : Divisor(1) {}
  explicit Divisor(int value) : value_(value) {
    while ((int64_t{1} << (shift_ - 31)) < value) ++shift_;
    factor_ = ((uint64_t{1} << shift_) + value - 1) / value;
  }

  int value() const { return value_; }

  // Returns the remainder, and leaves the quotient in `number`.
  __device__ int Divide(int& number) const {
    const int whole = number;
    number = static_cast<int>(static_cast<uint64_t>(static_cast<uint32_t>(whole)) * factor_ >> shift_);
    return whole - number * value_;
  }

 private:
  int value_;
  int shift_ = 31;
  uint32_t factor_;
};

}  // namespace tfmini::gpu
