// Attention's loops over a block of scores. Denormal numbers must count as zero.
#pragma once

#include <cstdint>

namespace tfmini {

// Each row has room for whole vectors.
struct ScoreRows {
  float* data;
  int64_t stride;
  int64_t rows;
  int64_t keys;
};

// Turns each score into exp(score - the row's peak), and gives the peaks and the rows' sums. A sum is NaN if the row
// has a NaN, +inf or nothing but -inf.
void Exponentiate(const ScoreRows& scores, float* peaks, float* sums);

// Puts `otherwise` where a flag is not `kept`. Each row's flags are consecutive.
void SelectScores(const ScoreRows& scores, const bool* flags, int64_t row_step, bool kept, float otherwise);

// The greatest of some rows of values, or of their magnitudes. NaN if one is.
float Greatest(const float* values, int64_t rows, int64_t row_step, int64_t count, bool by_magnitude);

}  // namespace tfmini
