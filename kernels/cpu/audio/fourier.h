// Discrete Fourier transforms of any length in O(n log n), in double precision.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/function_ref.h"
#include "core/tensors.h"

namespace tfmini {

// The tables and buffers for one length. One thread at a time may use it.
// Each transform reads and writes the plan's own buffers. The inverse ones divide by the length.
class FourierPlan {
 public:
  // Throws Error unless the length lies in [1, 2^28].
  explicit FourierPlan(int64_t length);
  ~FourierPlan();

  int64_t length() const { return length_; }
  // `length` values each.
  double* reals() { return reals_.data<double>(); }
  Complex128* values() { return values_.data<Complex128>(); }

  // From values to values.
  void Transform(bool inverse);
  // From reals to the first length / 2 + 1 values, and back. The other values are lost.
  void ForwardReal();
  void InverseReal();

 private:
  struct Engine;

  int64_t length_;
  Tensor reals_;
  Tensor values_;
  std::unique_ptr<Engine> engine_;
};

// A plan for each thread, kept from one run to the next.
class FourierPlans {
 public:
  // Calls body(plan, line) for each line in [0, count), on several threads where that pays.
  void ForEach(int64_t length, int64_t count, FunctionRef<void(FourierPlan& plan, int64_t line)> body);

 private:
  std::vector<std::unique_ptr<FourierPlan>> plans_;
};

}  // namespace tfmini
