// Tensors as launch functions take them. Arithmetic is compiled for float, double and int64_t only; how the elements
// are stored is a run-time value, on which all threads branch alike.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/gpu/cuda/launch.h"

namespace tfmini::gpu {

// Positions are 32 bits wide, with room to count two words to an element and to round up to whole blocks.
// No launch function that takes these operands may be given more elements than this, or none.
inline constexpr int64_t kMostElements = (int64_t{1} << 31) - (1 << 16);

enum class Element : uint8_t {
  // Computed as float.
  kFloat32,
  kFloat16,
  kBFloat16,
  // Computed as double.
  kFloat64,
  // Computed as int64_t. Storing drops the high bits, which makes results wrap.
  kBool,
  kInt8,
  kUInt8,
  kInt16,
  kUInt16,
  kInt32,
  kUInt32,
  kInt64,
  kUInt64,  // Only for casts.
};

struct Source {
  const void* data;
  Element type;
};

struct Target {
  void* data;
  Element type;
};

// A tensor seen around one axis.
struct AxisView {
  uint32_t outer;
  uint32_t length;
  uint32_t inner;
};

}  // namespace tfmini::gpu
