// Data movement that is more than one strided copy. It goes by bytes, in the widest words that the addresses allow.
#pragma once

#include "kernels/gpu/cuda/elements.h"

namespace tfmini::gpu {

// Dense matrices that each match a range of the columns of a wider one. Widths and offsets count bytes.
struct ColumnRanges {
  static constexpr int kMost = 32;
  struct Range {
    void* data;
    size_t offset;
    size_t width;  // Not 0.
  };

  void* whole;
  size_t whole_width;
  uint32_t rows;
  int count;
  Range ranges[kMost];
};

// Copies into the whole if `join`, else out of it.
cudaError_t LaunchColumnCopy(cudaStream_t stream, bool join, const ColumnRanges& columns);

// From [outer, length, inner] to [outer, inner, length], for elements of at most 8 bytes.
cudaError_t LaunchTranspose(cudaStream_t stream, size_t element_size, AxisView view, const void* x, void* y);

enum class PadMode : uint8_t { kSymmetric, kReflect, kConstant };

struct PadLayout {
  static constexpr int kMostAxes = 8;
  struct Axis {
    uint32_t before;
    uint32_t size;  // Not 0.
    uint32_t padded;
  };

  PadMode mode;
  int rank;
  Axis axes[kMostAxes];  // Innermost first. A mirrored margin is no wider than what it mirrors.
  size_t cell_bytes;     // What lies inside the innermost axis.
  size_t element_size;   // A power of two.
  const void* value;     // One element on the device, or null for zeros.
};

cudaError_t LaunchPad(cudaStream_t stream, const PadLayout& padding, const void* x, void* y);

}  // namespace tfmini::gpu
