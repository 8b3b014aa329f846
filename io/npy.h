// The .npy format, for files of their own and for the members of an .npz.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/function_ref.h"
#include "tfmini/tensor.h"

namespace tfmini {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// `read` fills its target with the next bytes or throws. It is asked for at most `total_bytes` in all.
Tensor ReadNpyStream(uint64_t total_bytes, FunctionRef<void(char* target, size_t count)> read);

// A file's content in two parts, so that a tensor's elements need no copy.
struct EncodedNpy {
  std::string header;
  Tensor elements;

  std::string_view body() const { return {static_cast<const char*>(elements.raw_data()), elements.byte_size()}; }
};

EncodedNpy EncodeNpy(const Tensor& tensor);

}  // namespace tfmini
