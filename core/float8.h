// The two 8-bit floats. E4M3 has no infinity, so what is too large for it becomes a NaN.
#pragma once

#include <cstdint>

#include "tfmini/dtype.h"

namespace tfmini {

double FromFloat8(DType type, uint8_t bits);
// Rounds to the nearest, and halves to even.
uint8_t ToFloat8(DType type, double value);

}  // namespace tfmini
