#include "kernels/gpu/products/tile_kernel.cuh"

namespace tfmini::gpu {

TileKernel Tf32TileKernel(int index) { return TileKernelAt<Precision::kTf32>(index); }

}  // namespace tfmini::gpu
