// A convolution with bfloat16 factors that rounds each line of its input once, and reads the windows from there. The
// slices under a window lie side by side in those lines, as further channels.
#pragma once

#include "kernels/cpu/tuned/source.h"
#include "kernels/cpu/tuned/weights.h"
#include "registry/ops/window_spec.h"

namespace tfmini::tuned {

class RoundedLines {
 public:
  // Whether its lines are long enough for that, and its weights stay in the cache from line to line.
  static bool Suits(const WindowGeometry& geometry);

  RoundedLines(const WindowGeometry& geometry, const RawWeights& weights);

  // `input` is the tensors that lie side by side in it.
  void Run(const KernelContext& context, std::span<const Source::Part> input, float* output,
           const Finish& finish) const;

 private:
  void RoundLine(std::span<const Source::Part> input, int64_t slice, int64_t y, Span columns, uint16_t* to) const;

  WindowGeometry geometry_;
  int64_t channels_;  // Of a rounded pixel, with the zeros that fill it up.
  std::shared_ptr<const PackedFloats> packed_;
  PackedMatrix weights_;
};

}  // namespace tfmini::tuned
