// Between the lines along one axis of a tensor, and the dense rows of complex numbers that cuFFT transforms.
#pragma once

#include "kernels/gpu/cuda/elements.h"

namespace tfmini::gpu {

struct FourierRows {
  bool is_double;
  uint32_t length;
  void* data;
};

// Cuts or pads each line. One that `is_mirrored` holds the first half of the spectrum of real values.
cudaError_t LaunchRowsFromLines(cudaStream_t stream, AxisView view, bool is_real, bool is_mirrored, const void* lines,
                                const FourierRows& rows);

// Each line gets the start of its row, times `scale`.
cudaError_t LaunchLinesFromRows(cudaStream_t stream, const FourierRows& rows, double scale, AxisView view, bool is_real,
                                void* lines);

}  // namespace tfmini::gpu
