#include "kernels/gpu/products/tile_kernel.cuh"

namespace tfmini::gpu {

TileKernel Fp32TileKernel(int index) { return TileKernelAt<Precision::kFp32>(index); }

}  // namespace tfmini::gpu
