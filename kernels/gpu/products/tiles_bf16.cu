#include "kernels/gpu/products/tile_kernel.cuh"

namespace tfmini::gpu {

TileKernel Bf16TileKernel(int index) { return TileKernelAt<Precision::kBf16>(index); }

}  // namespace tfmini::gpu
