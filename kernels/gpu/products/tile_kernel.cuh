// The kernel that tiles.h describes.
#pragma once

#include "kernels/gpu/cuda/early_launch.cuh"
#include "kernels/gpu/products/tile_launch.cuh"
#include "kernels/gpu/products/tile_writers.cuh"

namespace tfmini::gpu {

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
  const DirectWriter<kColumns> direct(arguments, tile_row * kRows, first_column);
  if (arguments.writes_directly) {
    direct.PrefetchResidual();
  } else if (kHasSpareRegisters) {
    writer.LoadAddends();
  }
  AwaitCopyGroups<kStages - 1>();
  __syncthreads();

  WarpSums<kPrecision, kColumns> sums;
  // Halves go to the tensor cores as they are read, so the next ones have no registers until those are done.
  constexpr bool kReadsAhead = kPrecision < Precision::kFp16;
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
    if (!kReadsAhead) sums.Await();
    if (slice + 1 < slices) next = InputLoader::Read(inputs_in(stage));
    if (kReadsAhead) sums.Await();
  }
  if (arguments.writes_directly) return direct.Write(sums);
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
