#pragma once

#include <cstdint>

#include "tfmini/tensor.h"

namespace tfmini {

class Arena;

// Converts between numeric types and bool as TensorFlow's Cast does: floats truncate toward zero, integers wrap and
// the imaginary part is dropped. A float beyond int32 (or int64, for wider targets) becomes that type's lowest value
// first, as on x86. Throws Error for strings and handles.
void CastElements(DType from, const void* source, DType to, void* target, int64_t count);

// The tensor itself if it has that type.
Tensor CastTensor(const Tensor& tensor, DType dtype, Arena* arena = nullptr);

}  // namespace tfmini
