// The kernel that tiles.h describes.
#pragma once

#include "kernels/gpu/products/early_launch.cuh"
#include "kernels/gpu/products/tile_launch.cuh"

namespace tfmini::gpu {

// Takes the sums through shared memory, so that a warp stores whole rows and a cluster can add its parts.
template <int kRows, int kColumns>
class TileWriter {
 public:
  __device__ TileWriter(const TileArguments& arguments, int first_row, int first_column)
      : arguments_(arguments), first_row_(first_row), column_(first_column + threadIdx.x % kLanesAcross * 4) {}

  __device__ void PrefetchBias() const {
    if (threadIdx.x < kLanesAcross && column_ < channels()) gpu::PrefetchBias(arguments_.finish, column_);
  }

  // Starts to load the bias and the first residuals.
  __device__ void LoadAddends() {
    if (quad().count <= 0) return;
    bias_ = quad().LoadIfGiven(arguments_.finish.bias, column_);
#pragma unroll
    for (int i = 0; i < kBatch; ++i) LoadResidual(i, FirstRow() + i * RowStep());
  }

  template <class Sums>
  __device__ void Stage(const Sums& sums, float* shared) const {
    __syncthreads();
    float* own = shared + (threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4) * kPitch + threadIdx.x % 4 * 2;
#pragma unroll
    for (int i = 0; i < kColumns / 4; ++i) {
      *reinterpret_cast<float2*>(own + i % 2 * 8 * kPitch + i / 2 * kGroupColumns) = sums.Pair(i);
    }
  }

  __device__ void Write(const float* shared) {
    const Finish& finish = arguments_.finish;
    const int end = quad().count > 0 ? EndRow() : 0;
    gridDim.y > 1 ? SyncCluster() : __syncthreads();

    const uint32_t column = __cvta_generic_to_shared(shared + threadIdx.x % kLanesAcross * 4);
#pragma unroll 1
    for (int row = FirstRow(); row < end;) {
#pragma unroll
      for (int i = 0; i < kBatch; ++i, row += RowStep()) {
        if (row >= end) break;
        const float4 sum = SumOfParts(column + row * kPitch * sizeof(float)) + bias_ + residuals_[i];
        LoadResidual(i, row + kBatch * RowStep());
        quad().Store(finish.output + Offset(row), Activate(finish, sum));
      }
    }
    // A block's shared memory must outlive the others' reads.
    if (gridDim.y > 1) {
      __syncwarp();
      MeetCluster();
    }
  }

 private:
  static constexpr int kPitch = kColumns + 8;
  static constexpr int kLanesAcross = kColumns / 4;
  static constexpr int kWarpRows = 32 / kLanesAcross;
  static constexpr int kBatch = 4;  // The residuals that a thread has in flight.

  // The warps of a cluster take turns at the tile's rows.
  __device__ static int FirstRow() {
    return (threadIdx.x / 32 * gridDim.y + blockIdx.y) * kWarpRows + threadIdx.x % 32 / kLanesAcross;
  }
  __device__ static int RowStep() { return kRows / 16 * kWarpRows * gridDim.y; }
  __device__ int EndRow() const { return min(kRows, arguments_.rows - first_row_); }
  __device__ int channels() const { return arguments_.window.out_channels; }
  __device__ int Offset(int row) const { return (first_row_ + row) * channels() + column_; }

  __device__ Quad quad() const { return {arguments_.writes_quads, channels() - column_}; }

  __device__ void LoadResidual(int i, int row) {
    if (row < EndRow()) residuals_[i] = quad().LoadIfGiven(arguments_.finish.residual, Offset(row));
  }

  __device__ static float4 SumOfParts(uint32_t address) {
    if (gridDim.y == 1) return ReadQuad(address);
    float4 parts[kMostSplit];
#pragma unroll
    for (int i = 0; i < kMostSplit; ++i) parts[i] = i < gridDim.y ? ReadQuadOfBlock(address, i) : float4{};
#pragma unroll
    for (int i = 1; i < kMostSplit; ++i) parts[0] = parts[0] + parts[i];
    return parts[0];
  }

  const TileArguments& arguments_;
  int first_row_;
  int column_;
  float4 bias_;
  float4 residuals_[kBatch];
};

template <Precision kPrecision, int kRows, int kColumns, int kStages, int kBlocks>
__global__ void __launch_bounds__(2 * kRows, kBlocks) MultiplyTiles(const __grid_constant__ TileArguments arguments) {
#if __CUDA_ARCH__ >= 800
  constexpr int kInputBytes = kRows * kInputRowBytes;
  constexpr int kStageBytes = kInputBytes + kColumns / kGroupColumns * kGroupBytes<kPrecision>;
  extern __shared__ __align__(128) float shared[];
  const auto inputs_in = [](int stage) -> uint32_t { return __cvta_generic_to_shared(shared) + stage * kStageBytes; };
  const auto weights_in = [&](int stage) { return inputs_in(stage) + kInputBytes; };

  int tile_row = blockIdx.x;
  const int first_column = arguments.tiles_across.Divide(tile_row) * kColumns;
  const int part = blockIdx.y;
  const int first_slice = part * arguments.least_slices + min(part, arguments.longer_parts);
  const int slices = arguments.least_slices + (part < arguments.longer_parts);

  WeightLoader<kPrecision, kColumns, kStages> weights(arguments, first_column, first_slice);
#pragma unroll 1
  for (int stage = 0; stage < min(kStages, slices); ++stage) weights.LoadNext(stage, weights_in(stage));
  if (tile_row == 0) weights.Prefetch(slices - kStages);
  const InputLoader inputs(arguments, tile_row * kRows);
  TileWriter<kRows, kColumns> writer(arguments, tile_row * kRows, first_column);
  writer.PrefetchBias();

  AwaitInputs();
#pragma unroll 1
  for (int stage = 0; stage < kStages; ++stage) {
    if (stage < slices) inputs.Load(first_slice + stage, inputs_in(stage));
    EndCopyGroup();
  }
  // The addends wait in registers if the sums and the loop leave enough.
  constexpr int kRegistersEach = 65536 / (2 * kRows * kBlocks);
  constexpr bool kHasSpareRegisters = kRegistersEach >= kColumns * (kPrecision == Precision::kFp32 ? 2 : 1) + 96;
  if (kHasSpareRegisters) writer.LoadAddends();
  AwaitCopyGroups<kStages - 1>();
  __syncthreads();

  WarpSums<kPrecision, kColumns> sums;
  SliceInputs next = InputLoader::Read(inputs_in(0));
#pragma unroll 1
  for (int slice = 0, stage = 0, round = 0; slice < slices; ++slice) {
    const Fragments<kPrecision> fragments(next);
    weights.Await(stage, round);
    sums.Multiply(fragments, weights_in(stage));

    AwaitCopyGroups<kStages - 2>();
    __syncthreads();
    if (const int done = slice - weights.kLag; done >= 0 && done + kStages < slices) {
      const int freed = (stage < weights.kLag ? kStages : stage) - weights.kLag;
      weights.LoadNext(freed, weights_in(freed));
    }
    if (slice + kStages < slices) inputs.Load(first_slice + slice + kStages, inputs_in(stage));
    EndCopyGroup();
    if (++stage == kStages) stage = 0, ++round;
    if (slice + 1 < slices) next = InputLoader::Read(inputs_in(stage));
    sums.Await();
  }
  writer.Stage(sums, shared);
  if (!kHasSpareRegisters) writer.LoadAddends();
  writer.Write(shared);
#endif
}

template <Precision kPrecision, int kIndex = 0>
TileKernel TileKernelAt(int index) {
  if constexpr (kIndex + 1 < kTileShapes) {
    if (index != kIndex) return TileKernelAt<kPrecision, kIndex + 1>(index);
  }
  constexpr TileShape kShape = TileShapeAt(kPrecision, kIndex);
  return MultiplyTiles<kPrecision, kShape.rows, kShape.columns, kShape.stages, kShape.blocks>;
}

}  // namespace tfmini::gpu
