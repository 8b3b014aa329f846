// Reading the Protocol Buffers wire format without a schema.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tfmini {

// Removes a varint from the front of `bytes`. No value if it is malformed or cut off.
std::optional<uint64_t> TakeVarint(std::string_view& bytes);

struct WireField {
  uint64_t number = 0;
  bool delimited = false;
  std::string_view content;  // Of a delimited field, as far as it is there.
  uint64_t missing = 0;      // How many bytes of the content lie past the end.
};

// Removes a field from the front of `bytes`. No value at the end, or at what is no field.
std::optional<WireField> TakeField(std::string_view& bytes);

}  // namespace tfmini
