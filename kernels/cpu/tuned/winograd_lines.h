// Winograd's transforms along one axis, for several lines of a tile and a run of channels at once.
#pragma once

#include <cstdint>

#include "kernels/cpu/tuned/packed_product.h"

namespace tfmini::tuned {

// Element i of line j starts at data + j * line_stride + i * stride.
template <class T>
struct Lines {
  T* data;
  int64_t line_stride;
  int64_t stride;
};

// There must be at least one vector of channels, and no source may overlap its target.
struct LineKernels {
  // Element i of line j comes from starts[j * points + i] + offset.
  void (*input)(const float* const* starts, int64_t offset, int64_t lines, int64_t channels, const Lines<float>& to);
  void (*output)(const Lines<const float>& from, int64_t lines, int64_t channels, const Lines<float>& to);
  // The same for the second axis. It stores the first `kept` elements of each line, with the bias, the addend, which is
  // laid out like them, and the activation if that is a clamp.
  void (*last_output)(const Lines<const float>& from, int64_t lines, int64_t channels, const Lines<float>& to,
                      int64_t kept, const Finish& finish);
};

// `points` is 1 for one tap; else it is 4, 6 or 8, and `taps` is odd and less.
LineKernels LineKernelsFor(int points, int taps);

// to[i] = sum of factors[i * taps + j] * from[j], for elements of `count` floats, a multiple of eight vectors.
void TransformFilterLines(const Lines<const float>& from, int64_t lines, int64_t count, const float* factors, int taps,
                          int points, const Lines<float>& to);

}  // namespace tfmini::tuned
