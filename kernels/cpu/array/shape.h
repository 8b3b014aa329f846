#pragma once

#include "registry/kernel.h"

namespace tfmini {

// Makes an output the vector of these integers. Throws Error if one does not fit the output's type.
void SetIntsOutput(KernelContext& context, int output, const Shape& values);
void SetIntOutput(KernelContext& context, int output, int64_t value);

// Throws Error unless the tensor has this shape.
void RequireShape(const Tensor& tensor, const Shape& shape, std::string_view what);

}  // namespace tfmini
