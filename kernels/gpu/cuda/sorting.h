// Work that rests on sorting 64-bit keys, each of which ends in the position that it stands for.
#pragma once

#include "kernels/gpu/cuda/elements.h"

namespace tfmini::gpu {

// Sorts by bits [first_bit, end_bit), and keeps the order of equal keys. With no workspace, it only sets its size.
cudaError_t LaunchSort(cudaStream_t stream, void* workspace, size_t& workspace_bytes, uint32_t count, int first_bit,
                       int end_bit, const uint64_t* keys, uint64_t* sorted);

// A key is the row, 32 bits that fall as the value rises, and the column. NaN counts as the greatest value.
struct RankedRows {
  uint32_t rows;
  uint32_t width;
  int column_bits;
  Source values;  // Of up to 32 bits.
};
cudaError_t LaunchRankKeys(cudaStream_t stream, const RankedRows& input, uint64_t* keys);
cudaError_t LaunchTakeFirst(cudaStream_t stream, const RankedRows& input, const uint64_t* sorted, uint32_t k,
                            Target values, Target columns);

// Rows of updates go to the rows of a tensor [limits..., width] that tuples of indices name. A key is that row, or
// `rows` for a skipped update, and then 32 bits for the update's number.
struct ScatterLayout {
  static constexpr int kMostDepth = 8;
  enum class Skips : uint8_t { kNothing, kNegative, kAllBad };

  uint32_t updates;
  uint32_t rows;
  uint32_t width;
  int depth;
  uint32_t limits[kMostDepth];
  Skips skips;  // Any other bad index is reported together with its limit.
};
cudaError_t LaunchScatterKeys(cudaStream_t stream, const ScatterLayout& layout, Source indices, uint64_t* keys,
                              FaultSink faults);

// The updates of a row are applied in their order. With `replaces`, the first takes the place of what was there.
// kLower and kRaise are kMin and kMax that pass over a NaN among the updates.
enum class ScatterOp : uint8_t { kUpdate, kAdd, kSubtract, kMultiply, kMin, kMax, kLower, kRaise, kAverage };
cudaError_t LaunchScatter(cudaStream_t stream, ScatterOp op, bool replaces, const ScatterLayout& layout,
                          const uint64_t* sorted, Source updates, Target y);

}  // namespace tfmini::gpu
