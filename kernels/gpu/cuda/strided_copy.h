#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace tfmini::gpu {

// Copies a box of `rank` axes, of any rank and any element size. Each pointer is at the box's element [0, 0, ...], and
// strides count elements. Those of the source may be zero or negative. The two boxes must not overlap.
// Nothing is launched for an empty box.
cudaError_t LaunchStridedCopy(cudaStream_t stream, size_t element_size, int rank, const int64_t* dims, const void* from,
                              const int64_t* from_strides, void* to, const int64_t* to_strides);

}  // namespace tfmini::gpu
