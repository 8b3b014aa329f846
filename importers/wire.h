// Reading the Protocol Buffers wire format without a schema.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

namespace tfmini {

// Removes a varint from the front of `bytes`. No value if it is malformed or cut off.
std::optional<uint64_t> TakeVarint(std::string_view& bytes);
// The same for `count` of them; the result is shorter if there are fewer.
std::vector<uint64_t> TakeVarints(std::string_view& bytes, int64_t count);

static_assert(std::endian::native == std::endian::little, "tensors and numbers are read from files as they are");

// The number at the front of `bytes`, which must be long enough.
template <class T>
T LoadFixed(std::string_view bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

struct WireField {
  uint64_t number = 0;
  bool delimited = false;
  std::string_view content;  // Of a delimited field, as far as it is there.
  uint64_t missing = 0;      // How many bytes of the content lie past the end.
};

// Removes a field from the front of `bytes`. No value at the end, or at what is no field.
std::optional<WireField> TakeField(std::string_view& bytes);

}  // namespace tfmini
