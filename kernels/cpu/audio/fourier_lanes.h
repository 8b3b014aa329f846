// Float32 Fourier transforms of many lines at once, one in each lane of a vector.
#pragma once

#include <complex>
#include <vector>

#include "registry/ops/fft_spec.h"

namespace tfmini {

// The lines along one axis of a tensor, whose elements lie `inner` apart.
struct FourierLines {
  int64_t Start(int64_t line) const { return line / inner * inner * size + line % inner; }

  int64_t inner;
  int64_t size;
};

// The tables for one length. Threads may share them.
struct LanePlan {
  // Whether the length is short and has only small factors, and there are lines enough.
  static bool Suits(Transform transform, int64_t length, int64_t inner, int64_t lines);

  LanePlan(Transform transform, int64_t length);

  // Each line of x, cut or padded to the length, into one of y.
  void Run(const KernelContext& context, const Tensor& x, FourierLines from, Tensor& y, FourierLines to) const;

  Transform transform;
  int64_t length;
  int64_t points;  // Of the complex transform. A real line is taken as one of half its length.
  std::vector<int> radices;
  std::vector<std::complex<float>> roots;  // exp(-2 pi i k / length).
};

}  // namespace tfmini
