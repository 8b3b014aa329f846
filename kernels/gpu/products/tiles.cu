// The packing of weights, and the launch of a precision's kernels.

#include "kernels/gpu/cuda/early_launch.cuh"
#include "kernels/gpu/products/tile_launch.cuh"

namespace tfmini::gpu {
namespace {

constexpr int kGroupWeights = kSliceDepth * kGroupColumns;

__device__ float CutToTf32(float x, uint32_t rounding) {
  return __uint_as_float((__float_as_uint(x) + rounding) & 0xffffe000);
}

// A block packs one group of one slice, as the 8 by 16-byte matrices that tensor cores read. Within 16 steps of depth
// the order is the one in which a thread that loads four neighbouring inputs holds them; see Fragments.
__global__ void PackWeights(Precision precision, WeightMatrix weights, int groups, void* packed, int32_t* unfit) {
  const int step = threadIdx.x / kGroupColumns;
  const int lane = threadIdx.x % kGroupColumns;
  const int word = blockIdx.x / groups * kSliceDepth + step;
  const int column = blockIdx.x % groups / 4 * kBandColumns + lane / 2 * 8 + blockIdx.x % 4 * 2 + lane % 2;
  const float largest = precision == Precision::kFp32 ? 0x1p23F : precision == Precision::kFp16 ? 65504 : 3.38e38F;
  const auto weight_at = [&](int k) {
    const float value = k < weights.depth && column < weights.columns ? weights.at(k, column) : 0;
    if (!(fabsf(value) <= largest)) *unfit = 1;
    return value;
  };

  const size_t group = size_t{blockIdx.x} * kGroupWeights;
  float* to = static_cast<float*>(packed) + (step / 16 * 4 + step % 4) * 32 + lane * 4 + step % 16 / 4;
  if (precision >= Precision::kFp16) {
    const Element type = precision == Precision::kFp16 ? Element::kFloat16 : Element::kBFloat16;
    to[group] = __uint_as_float(Paired(type, weight_at(2 * word), weight_at(2 * word + 1)));
    return;
  }
  const float weight = weight_at(word);
  float high = CutToTf32(weight, 0x1000);
  if (high == 0 && weight != 0) high = copysignf(0x1p-136F, weight);  // Or an infinite input would give NaN.
  if (precision == Precision::kTf32) {
    to[group] = high;
  } else {
    to[2 * group] = high;
    to[2 * group + kGroupWeights] = CutToTf32(weight - high, 0x1000);
  }
}

// Lets it have all the shared memory that it may need.
cudaError_t GetKernel(Precision precision, int index, TileKernel* kernel) {
  *kernel = precision == Precision::kFp32   ? Fp32TileKernel(index)
            : precision == Precision::kTf32 ? Tf32TileKernel(index)
            : precision == Precision::kFp16 ? Fp16TileKernel(index)
                                            : Bf16TileKernel(index);
  const TileShape shape = TileShapeAt(precision, index);
  return cudaFuncSetAttribute(*kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              shape.SharedBytes(precision, shape.stages));
}

}  // namespace

cudaError_t LaunchPackWeights(cudaStream_t stream, Precision precision, const WeightMatrix& weights, void* packed,
                              int32_t* unfit) {
  const auto blocks = static_cast<unsigned>(weights.PackedBytes(precision) / GroupBytes(precision));
  PackWeights<<<blocks, kGroupWeights, 0, stream>>>(precision, weights, GroupsOf(weights.columns), packed, unfit);
  return cudaGetLastError();
}

cudaError_t LaunchTiles(cudaStream_t stream, Precision precision, const Tiling& tiling, const TileProduct& product) {
  TileKernel kernel = nullptr;
  if (const cudaError_t status = GetKernel(precision, tiling.shape, &kernel); status != cudaSuccess) return status;
  const TileShape shape = TileShapeAt(precision, tiling.shape);
  const TileArguments arguments(product, shape.columns, tiling.split);
  const int tiles = PiecesOf(arguments.rows, shape.rows) * PiecesOf(product.window.out_channels, shape.columns);
  const int slices = arguments.least_slices + (arguments.longer_parts > 0);
  const Grid grid = {dim3(tiles, tiling.split), shape.threads(), shape.SharedBytes(precision, slices)};
  return LaunchEarly(stream, kernel, grid, arguments);
}

cudaError_t GetMostSplit(Precision precision, int index, int* split) {
  TileKernel kernel = nullptr;
  if (const cudaError_t status = GetKernel(precision, index, &kernel); status != cudaSuccess) return status;
  const TileShape shape = TileShapeAt(precision, index);
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(1, kMostSplit);
  config.blockDim = shape.threads();
  config.dynamicSmemBytes = shape.SharedBytes(precision, shape.stages);
  return cudaOccupancyMaxPotentialClusterSize(split, kernel, &config);
}

cudaError_t GetTileArchitecture(int* architecture) {
  cudaFuncAttributes built = {};
  const cudaError_t status = cudaFuncGetAttributes(&built, PackWeights);
  *architecture = built.ptxVersion;
  return status;
}

}  // namespace tfmini::gpu
