#include "kernels/gpu/products/tile_kernel.cuh"

namespace tfmini::gpu {

TileKernel Fp16TileKernel(int index) { return TileKernelAt<Precision::kFp16>(index); }

}  // namespace tfmini::gpu
