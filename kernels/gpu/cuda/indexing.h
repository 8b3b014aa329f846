// Data movement that integers on the device direct. A bad one is reported together with its limit.
#pragma once

#include "kernels/gpu/cuda/elements.h"

namespace tfmini::gpu {

// From [batches, outer, limits..., cell], by tuples [batches, picks, depth], to [batches, outer, picks, cell].
struct GatherLayout {
  static constexpr int kMostDepth = 8;

  uint32_t batches;
  uint32_t outer;
  uint32_t picks;
  int depth;
  uint32_t limits[kMostDepth];
  size_t cell_bytes;
  bool skips_bad_indices;  // They give zeros, and no report.
};

cudaError_t LaunchGather(cudaStream_t stream, const GatherLayout& layout, const void* x, Source indices, void* y,
                         FaultSink faults);

// `view` is the result around its new axis. Elements have at most 8 bytes.
cudaError_t LaunchOneHot(cudaStream_t stream, size_t element_size, AxisView view, Source indices, const void* on,
                         const void* off, void* y);

// The two views are of the same tensor, whose elements have at most 8 bytes.
cudaError_t LaunchReverseSequence(cudaStream_t stream, size_t element_size, AxisView batch, AxisView time,
                                  const void* x, Source lengths, void* y, FaultSink faults);

// Keeps the elements of each matrix that lie at most so far below and above its diagonal. They have at most 8 bytes.
cudaError_t LaunchBand(cudaStream_t stream, size_t element_size, AxisView rows, int64_t below, int64_t above,
                       const void* x, void* y);

}  // namespace tfmini::gpu
