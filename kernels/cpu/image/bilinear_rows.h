// The loops of ResizeBilinear. They round as TensorFlow's do.
#pragma once

#include <span>

#include "registry/ops/image_spec.h"

namespace tfmini {

// Resizes one row of float32 or uint8. The columns' offsets count elements.
void BlendColumns(DType dtype, const void* source, int64_t source_size, std::span<const Neighbors> columns,
                  int64_t channels, float* target);

void BlendRows(const float* top, const float* bottom, float fraction, int64_t size, float* target);

}  // namespace tfmini
