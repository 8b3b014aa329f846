// The innermost loops of the packed product.
#pragma once

#include <cstdint>

#include "registry/ops/activation.h"

namespace tfmini::tuned {

inline constexpr int64_t kPanelVectors = 2;
inline constexpr int64_t kMaxPanelWidth = 32;
inline constexpr int64_t kLineFloats = 16;  // In a cache line.

// The innermost loops apply these themselves; any other takes a pass of TileKernels::activate.
constexpr bool IsClampOrNone(Activation activation) {
  return activation == Activation::kNone || activation == Activation::kRelu || activation == Activation::kRelu6;
}

// c = activation(a * b + bias + addend) for one panel of b, or some of its rows. All widths are whole vectors.
struct PanelTask {
  int64_t rows;
  // Row i of a is at row_starts[i] or, without those, at a + i * a_stride. The task reads `segments` runs of `depth`
  // values from it, the first at `offset`.
  const float* a;
  int64_t a_stride;
  const float* const* row_starts;
  int64_t offset;
  int64_t segments;
  int64_t segment_stride;
  int64_t depth;
  const float* b;
  float* c;
  int64_t c_stride;
  const float* bias;    // May be null.
  const float* addend;  // May be null, or c.
  int64_t addend_stride;
  Activation activation;
  float alpha;
  // What the next task will read is fetched meanwhile: `upcoming_step` bytes for each vector of width and four of
  // depth.
  uintptr_t upcoming;
  uintptr_t upcoming_step;
};

struct TileKernels {
  int64_t lanes;
  int64_t panel_width;
  int64_t tile_rows;
  void (*multiply)(const PanelTask& task, int64_t vectors);
  // The same where each word of a and b holds two bfloat16 values. It needs AVX512-BF16, and is null without AVX-512.
  void (*multiply_pairs)(const PanelTask& task, int64_t vectors);
  // Copies `rows` rows of `width` floats, times `scale`, to rows of whole vectors. `from` need not be aligned at all.
  void (*pack)(const void* from, int64_t stride, int64_t rows, int64_t width, const float* scale, float* to);
  // The same from `width` lines of `rows` floats.
  void (*pack_transposed)(const void* from, int64_t stride, int64_t rows, int64_t width, const float* scale, float* to);
  // The reverse of `pack`, without a scale.
  void (*unpack)(const float* from, int64_t rows, int64_t width, float* to, int64_t stride);
  void (*activate)(float* values, int64_t rows, int64_t stride, int64_t width, Activation activation, float alpha);
};

// For this processor.
const TileKernels& Tiles();

}  // namespace tfmini::tuned
