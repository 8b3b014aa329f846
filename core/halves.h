// Between float32 and the 16-bit floats, rounding to the nearest and halves to even.
#pragma once

#include "tfmini/tensor.h"

namespace tfmini {

void WidenHalves(DType from, const void* halves, float* floats, int64_t count);
void NarrowToHalves(const float* floats, DType to, void* halves, int64_t count);

}  // namespace tfmini
