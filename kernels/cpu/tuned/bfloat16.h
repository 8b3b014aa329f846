// The innermost loops of a packed product with bfloat16 factors and float32 sums.
#pragma once

#include <cstdint>

#include "kernels/cpu/tuned/tiles.h"

namespace tfmini::tuned {

struct BFloat16Kernels {
  // AMX takes so many rows of a at once, and reads them to the end of a whole tile. It takes up to as many words of
  // each.
  static constexpr int64_t kTileRows = 16;

  bool has_amx;
  TileKernels tiles;  // They take no row_starts.
  // Rounds `count` values of each row, from `offset` on, and writes zeros up to the next multiple of 32 after them.
  void (*round)(const float* const* starts, int64_t rows, int64_t offset, int64_t count, uint16_t* to, int64_t stride);
  // Rounds `count` values of each row, and writes nothing else.
  void (*round_exactly)(const float* from, int64_t from_stride, int64_t rows, int64_t count, uint16_t* to,
                        int64_t stride);
  // Rounds twice `rows` rows of whole vectors, and joins each two of them into a row of words.
  void (*pair)(const float* from, int64_t rows, int64_t width, float* to);
};

// How many words of a row AMX takes at once. They divide the depth, so that it reads nothing outside a window.
constexpr int64_t WordsPerStep(int64_t depth) {
  int64_t words = BFloat16Kernels::kTileRows;
  while (static_cast<uint32_t>(depth) % static_cast<uint32_t>(words) != 0) --words;
  return words;
}

// Null without AVX512-BF16. The first call asks the system to let the process use AMX.
const BFloat16Kernels* BFloat16KernelsOfProcessor();

// AMX's registers are the calling thread's while this lives, if `kernels` need them. They serve tasks whose depth
// has the same WordsPerStep as this one.
class ScopedTileRegisters {
 public:
  ScopedTileRegisters(const BFloat16Kernels* kernels, int64_t depth);
  ScopedTileRegisters(const ScopedTileRegisters&) = delete;
  ScopedTileRegisters& operator=(const ScopedTileRegisters&) = delete;
  ~ScopedTileRegisters();

 private:
  bool is_held_;
};

}  // namespace tfmini::tuned
