// Each precision has a file of its own, so that they compile side by side.
#pragma once

#include "kernels/gpu/products/tiles.h"

namespace tfmini::gpu {

cudaError_t LaunchFp32Tiles(cudaStream_t stream, const Tiling& tiling, const TileProduct& product);
cudaError_t LaunchTf32Tiles(cudaStream_t stream, const Tiling& tiling, const TileProduct& product);
cudaError_t LaunchFp16Tiles(cudaStream_t stream, const Tiling& tiling, const TileProduct& product);

}  // namespace tfmini::gpu
