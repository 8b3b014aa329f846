// The packing of weights, and the choice of a precision's kernels.
#include <cuda_fp16.h>

#include "kernels/gpu/products/tile_launch.h"

namespace tfmini::gpu {
namespace {

constexpr int kGroupWeights = kSliceDepth * kGroupColumns;

__device__ float CutToTf32(float x, uint32_t rounding) {
  return __uint_as_float((__float_as_uint(x) + rounding) & 0xffffe000);
}

// A block packs one group of one slice, as the 8 by 16-byte matrices that tensor cores read. Within 16 steps of depth
// the order is the one in which a thread that loads four neighbouring inputs holds them; see Fragments.
__global__ void PackWeights(Precision precision, WeightMatrix weights, void* packed, int32_t* unfit) {
  const int groups = (weights.columns + kGroupColumns - 1) / kGroupColumns;
  const int step = threadIdx.x / kGroupColumns;
  const int lane = threadIdx.x % kGroupColumns;
  const int k = blockIdx.x / groups * kSliceDepth + step;
  const int column = blockIdx.x % groups * kGroupColumns + lane;
  float weight = 0;
  if (k < weights.depth && column < weights.columns) {
    weight = weights.values[weights.transposed ? column * weights.depth + k : k * weights.columns + column];
  }
  if (!(fabsf(weight) <= (precision == Precision::kFp16 ? 65504 : 3.4e38F))) *unfit = 1;

  const int holder = step % 16 / 4;
  const size_t group = size_t{blockIdx.x} * kGroupWeights;
  if (precision == Precision::kFp16) {
    const int matrix = step / 16 * 2 + step % 4 / 2;
    static_cast<__half*>(packed)[group + matrix * 64 + lane * 8 + holder * 2 + step % 2] = __float2half_rn(weight);
    return;
  }
  float* to = static_cast<float*>(packed) + (step / 16 * 4 + step % 4) * 32 + lane * 4 + holder;
  const float high = CutToTf32(weight, 0x1000);
  if (precision == Precision::kTf32) {
    to[group] = high;
  } else {
    to[2 * group] = high;
    to[2 * group + kGroupWeights] = CutToTf32(weight - high, 0x1000);
  }
}

}  // namespace

cudaError_t LaunchPackWeights(cudaStream_t stream, Precision precision, const WeightMatrix& weights, void* packed,
                              int32_t* unfit) {
  const auto blocks = static_cast<unsigned>(weights.PackedBytes(precision) / GroupBytes(precision));
  PackWeights<<<blocks, kGroupWeights, 0, stream>>>(precision, weights, packed, unfit);
  return cudaGetLastError();
}

cudaError_t LaunchTiles(cudaStream_t stream, Precision precision, const Tiling& tiling, const TileProduct& product) {
  const auto launch = precision == Precision::kFp32   ? LaunchFp32Tiles
                      : precision == Precision::kTf32 ? LaunchTf32Tiles
                                                      : LaunchFp16Tiles;
  return launch(stream, tiling, product);
}

cudaError_t GetTileArchitecture(int* architecture) {
  cudaFuncAttributes built = {};
  const cudaError_t status = cudaFuncGetAttributes(&built, PackWeights);
  *architecture = built.ptxVersion;
  return status;
}

}  // namespace tfmini::gpu
