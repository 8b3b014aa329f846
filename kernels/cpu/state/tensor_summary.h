// Tensors as text, in TensorFlow's two formats. A negative limit shows every element.
#pragma once

#include <cstdint>
#include <string>

#include "tfmini/tensor.h"

namespace tfmini {

// The format of Print and Assert: the first `limit` elements, such as "[1 2][3...]...".
std::string SummarizeHead(const Tensor& tensor, int64_t limit);

// The format of StringFormat: `limit` elements from both ends of each axis, such as "[1 2 ... 8 9]". Strings are
// quoted.
std::string SummarizeEnds(const Tensor& tensor, int64_t limit);

}  // namespace tfmini
