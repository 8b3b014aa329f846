// The loops of normalisations, over dense float32 matrices with a row for each pixel. They use the calling thread only.
#pragma once

#include <cstdint>

namespace tfmini {

// sums[c] is the sum of (x[row, c] - mean[c])^2 over the rows.
void SumSquaredDeviations(const float* x, const float* mean, int64_t rows, int64_t channels, float* sums);

struct ChannelAffine {
  const float* mean;
  const float* gain;
  const float* offset;
};

// y = (x - mean) * gain + offset. y may be x.
void NormalizeChannels(const float* x, const ChannelAffine& affine, int64_t rows, int64_t channels, float* y);

struct LocalResponse {
  int64_t radius;
  float bias;
  float alpha;
  float beta;
};

// The floats of working memory that NormalizeLocally needs.
int64_t LocalResponseScratch(int64_t channels, int64_t radius);

// y = x / (bias + alpha * the sum of the squares of the channels within the radius) ^ beta. y may be x.
void NormalizeLocally(const float* x, const LocalResponse& response, int64_t rows, int64_t channels, float* scratch,
                      float* y);

}  // namespace tfmini
