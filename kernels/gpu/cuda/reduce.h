// Reductions and scans along one axis. The order of the arithmetic depends on the shape alone.
#pragma once

#include "kernels/gpu/cuda/elements.h"

namespace tfmini::gpu {

enum class ReduceOp : uint8_t { kSum, kProduct, kMin, kMax };

// A long axis is cut into this many chunks, which are reduced side by side. It is below any length above 1.
uint32_t ReductionChunks(ReduceOp op, AxisView view, Source x);

// Writes [outer, ReductionChunks, inner] results, each divided by `divisor`.
cudaError_t LaunchReduce(cudaStream_t stream, ReduceOp op, AxisView view, uint32_t divisor, Source x, Target y);

// The position of the first greatest or least element. A float must pass -`finite_limit` or `finite_limit` to count;
// if none does, the position is 0.
cudaError_t LaunchArgExtreme(cudaStream_t stream, bool greatest, double finite_limit, AxisView view, Source x,
                             Target y);

cudaError_t LaunchScan(cudaStream_t stream, ReduceOp op, bool exclusive, bool reverse, AxisView view, Source x,
                       Target y);

}  // namespace tfmini::gpu
