#include "kernels/gpu/products/tile_kernel.cuh"
#include "kernels/gpu/products/tile_launch.h"

namespace tfmini::gpu {

cudaError_t LaunchFp32Tiles(cudaStream_t stream, const Tiling& tiling, const TileProduct& product) {
  return LaunchTilesOf<Precision::kFp32>(stream, tiling, product);
}

}  // namespace tfmini::gpu
