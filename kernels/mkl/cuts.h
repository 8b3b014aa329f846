// oneDNN runs on one thread, so a step is cut into pieces for the pool, each with a primitive of its own.
#pragma once

#include <vector>

#include "registry/ops/window_spec.h"

namespace tfmini::mkl {

struct Box {
  Shape begin;
  Shape size;
};

// Boxes that fill `extents` and keep as many threads busy as `cycles` of work are worth. An axis is cut only where
// those before it have one element.
std::vector<Box> CutIntoBoxes(const Shape& extents, double cycles);

// Some whole images, or a band of one, as a problem of its own. The offsets count elements.
struct Band {
  WindowGeometry geometry;
  int64_t input_offset = 0;
  int64_t output_offset = 0;
};

// Each element of the geometry's output lies in one band, or of its input if the op is `transposed`.
std::vector<Band> CutIntoBands(const WindowGeometry& geometry, double cycles, bool transposed = false);

}  // namespace tfmini::mkl
