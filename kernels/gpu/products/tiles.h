// Convolutions and matmuls with constant weights, as one launch on the tensor cores of sm_80 and later.
//
// The output is a matrix with a row for each pixel. A block computes one tile of it, taking the depth (the taps times
// the input channels) a slice at a time. Where tiles are too few to fill the card, a cluster of blocks splits the
// depth and adds its parts in a fixed order.
//
// In kFp32 each factor is the sum of two TF32 numbers, three of the four products are taken, and the slices are added
// outside the tensor cores, which round sums towards zero. The error is that of float32 arithmetic, but two parts hold
// only 23 of a factor's 24 bits, so a product that float32 gives exactly may be off in its last place.
//
// In kFp16 and kBf16 the input has that type. Two neighbouring elements are then a word, which is moved as a TF32
// number is. So depths and input channels count words.
#pragma once

#include "kernels/gpu/products/window.h"
#include "tfmini/devices.h"

namespace tfmini::gpu {

inline constexpr int kSliceDepth = 32;
inline constexpr int kGroupColumns = 8;
// The weights' columns are shuffled within so many, such that the sums of a thread are eight neighbouring channels.
inline constexpr int kBandColumns = 32;
inline constexpr int kMostSplit = 8;

// The packed weights of one slice for one group of columns.
template <Precision kPrecision>
inline constexpr int kGroupBytes = kSliceDepth* kGroupColumns*(kPrecision == Precision::kFp32 ? 8 : 4);

constexpr int GroupBytes(Precision precision) {
  return precision == Precision::kFp32 ? kGroupBytes<Precision::kFp32> : kGroupBytes<Precision::kTf32>;
}

constexpr int GroupsOf(int columns) { return PiecesOf(columns, kBandColumns) * (kBandColumns / kGroupColumns); }

constexpr int ElementsInWord(Precision precision) { return precision >= Precision::kFp16 ? 2 : 1; }

struct WeightMatrix {
  const float* values;
  int depth;  // In elements.
  int columns;
  bool transposed;  // Then it lies as [columns, depth].

  __host__ __device__ float at(int k, int column) const {
    return values[transposed ? column * depth + k : k * columns + column];
  }
  int64_t PackedBytes(Precision precision) const {
    return int64_t{PiecesOf(depth, kSliceDepth * ElementsInWord(precision))} * GroupsOf(columns) *
           GroupBytes(precision);
  }
};

// Sets `*unfit` to 1 if a weight is not finite once it is rounded, or in kFp32 is an integer that two parts may not
// hold. The packed form is of no use then.
cudaError_t LaunchPackWeights(cudaStream_t stream, Precision precision, const WeightMatrix& weights, void* packed,
                              int32_t* unfit);

struct TileShape {
  int rows;
  int columns;
  int stages;  // The slices that shared memory holds.
  int blocks;  // For how many to a multiprocessor the registers are rationed.

  constexpr int threads() const { return 2 * rows; }
  constexpr int StageBytes(Precision precision) const {
    return rows * kSliceDepth * 4 + columns / kGroupColumns * GroupBytes(precision);
  }
  // The sums pass through the same memory, in padded rows.
  constexpr int SharedBytes(Precision precision, int slices) const {
    const int staged = (slices < stages ? slices : stages) * StageBytes(precision);
    const int sums = rows * (columns + 4) * 4;
    return staged > sums ? staged : sums;
  }
};

inline constexpr int kTileShapes = 6;

constexpr TileShape TileShapeAt(Precision precision, int index) {
  constexpr TileShape kForSplitFactors[kTileShapes] = {{64, 32, 4, 3}, {64, 32, 6, 2},  {64, 64, 4, 2},
                                                       {64, 64, 3, 3}, {64, 128, 4, 1}, {128, 128, 4, 1}};
  constexpr TileShape kForRoundedFactors[kTileShapes] = {{64, 32, 4, 4},  {64, 64, 4, 3},  {64, 64, 6, 2},
                                                         {64, 128, 4, 2}, {128, 64, 4, 2}, {128, 128, 3, 2}};
  return precision == Precision::kFp32 ? kForSplitFactors[index] : kForRoundedFactors[index];
}

struct Tiling {
  int shape = 0;  // For TileShapeAt.
  int split = 1;  // No more than there are slices. Only code for sm_90 and later can split.
};

struct TileProduct {
  Window window;
  const void* input;
  const void* weights;  // Packed for the same precision, by work that has ended.
  Finish finish;
};

cudaError_t LaunchTiles(cudaStream_t stream, Precision precision, const Tiling& tiling, const TileProduct& product);

// How many blocks of this shape the current card can run as one cluster. Its code must be for sm_90 or later.
cudaError_t GetMostSplit(Precision precision, int shape, int* split);

// The architecture that the current card's code was compiled for, such as 90.
cudaError_t GetTileArchitecture(int* architecture);

}  // namespace tfmini::gpu
