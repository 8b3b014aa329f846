#include "importers/wire.h"

namespace tfmini {

std::optional<uint64_t> TakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

std::vector<uint64_t> TakeVarints(std::string_view& bytes, int64_t count) {
  std::vector<uint64_t> values;
  while (std::ssize(values) < count) {
    const std::optional<uint64_t> value = TakeVarint(bytes);
    if (!value) break;
    values.push_back(*value);
  }
  return values;
}

std::optional<WireField> TakeField(std::string_view& bytes) {
  const std::optional<uint64_t> tag = TakeVarint(bytes);
  if (!tag || *tag >> 3 == 0) return std::nullopt;
  WireField field{.number = *tag >> 3};
  std::optional<uint64_t> length;
  switch (*tag & 7) {
    case kVarint:
      if (TakeVarint(bytes)) length = 0;
      break;
    case kFixed64:
      length = 8;
      break;
    case kFixed32:
      length = 4;
      break;
    case kDelimited:
      field.delimited = true;
      length = TakeVarint(bytes);
      break;
    default:
      break;
  }
  if (!length) return std::nullopt;
  field.content = bytes.substr(0, *length);
  field.missing = *length - field.content.size();
  bytes.remove_prefix(field.content.size());
  return field;
}

}  // namespace tfmini
