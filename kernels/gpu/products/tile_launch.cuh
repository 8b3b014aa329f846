// Each precision has a file of its own, so that they compile side by side.
#pragma once

#include "kernels/gpu/products/tile_operands.cuh"

namespace tfmini::gpu {

using TileKernel = void (*)(TileArguments);

// By the index of the shape.
TileKernel Fp32TileKernel(int index);
TileKernel Tf32TileKernel(int index);
TileKernel Fp16TileKernel(int index);
TileKernel Bf16TileKernel(int index);

}  // namespace tfmini::gpu
