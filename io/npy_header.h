// The Python dictionary at the start of a .npy file.
#pragma once

#include <string>
#include <string_view>

#include "tfmini/dtype.h"
#include "tfmini/shape.h"

namespace tfmini {

struct NpyHeader {
  DType dtype = DType::kInvalid;
  Shape shape;
  int64_t item_bytes = 0;  // In the file.
  bool unicode = false;    // Strings of 32-bit code points.
  bool swapped = false;    // Not in this machine's byte order.
  bool fortran_order = false;
};

// Throws Error if the text is malformed or the type is one that no tensor has.
NpyHeader ParseNpyHeader(std::string_view text);

// For a row-major array in this machine's byte order. Throws Error if NumPy lacks the type.
std::string FormatNpyHeader(DType dtype, const Shape& shape, int64_t item_bytes);

}  // namespace tfmini
