#pragma once

#include <string_view>

#include "tfmini/tensor.h"

namespace tfmini::cli {

// Whether the text is meant as a literal for a string input: in quotes or in brackets.
bool IsQuotedOrList(std::string_view text);

// Reads a scalar or nested lists, such as false, 0.5, nan, [[1,2]] or ["a","b"]. With kInvalid for a type, the values
// choose one. Throws Error if the text is malformed or ragged, or a value does not fit.
Tensor ParseLiteral(std::string_view text, DType dtype);

}  // namespace tfmini::cli
