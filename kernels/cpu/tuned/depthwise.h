#pragma once

#include "kernels/cpu/tuned/depthwise_rows.h"
#include "kernels/cpu/tuned/packed_product.h"
#include "kernels/cpu/tuned/pieces.h"
#include "registry/kernel.h"
#include "registry/ops/window_spec.h"

namespace tfmini::tuned {

// A 2-D convolution with one filter for each channel, for one run. Threads may share it.
class Depthwise {
 public:
  // Why it cannot be used, or null.
  static const char* Unfit(const WindowGeometry& geometry);

  // `finish` has no addend.
  Depthwise(const KernelContext& context, const WindowGeometry& geometry, const float* filter, const Finish& finish);

  // Some rows of one image, with row y in place y % count.
  struct Rows {
    const float* data;
    int64_t pixel_stride;
    int64_t count;
  };

  // Some rows of the output. `input` and `output` point to the first of `channels`, which are at least a vector.
  void Band(Span band, const Rows& input, Span channels, float* output, int64_t output_stride) const;

  // Everything, on several threads where that pays.
  void Run(const float* input, float* output, int64_t output_stride) const;

  double cycles() const;

 private:
  // Points to the pixels of input row y that a kernel reads, from column `start` on.
  void FillLine(const Rows& input, int64_t y, int64_t start, const float** line) const;

  const WindowGeometry& geometry_;
  const float* filter_;
  Finish finish_;
  DepthwiseKernel kernel_;
  int64_t lines_;
  int64_t line_length_;
  int64_t rows_per_table_;  // Of the output. Where there are several, they share lines.
  int64_t table_size_;
  Tensor zeros_;
  Tensor tables_;  // Of pointers to pixels, one for each thread.
};

}  // namespace tfmini::tuned
