#pragma once

#include "kernels/mkl/dnnl.h"
#include "registry/ops/window_spec.h"

namespace tfmini::mkl {

// A sliding window in oneDNN's terms.
struct Window {
  explicit Window(const WindowGeometry& geometry) {
    for (const WindowAxis& axis : geometry.spatial()) {
      sizes.push_back(axis.filter);
      strides.push_back(axis.stride);
      gaps.push_back(axis.dilation - 1);
      pad_before.push_back(axis.pad_before);
      pad_after.push_back(axis.pad_after);
      // Some of oneDNN's kernels go wrong where a window lies wholly in the padding.
      for (const int64_t o : {int64_t{0}, axis.output - 1}) always_overlaps &= axis.Taps(o).size() > 0;
      always_overlaps &= axis.dilation <= axis.input || axis.filter == 1;
    }
  }

  Dims sizes;
  Dims strides;
  Dims gaps;
  Dims pad_before;
  Dims pad_after;
  bool always_overlaps = true;
};

}  // namespace tfmini::mkl
