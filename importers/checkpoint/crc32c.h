#pragma once

#include <cstdint>
#include <string_view>

namespace tfmini {

// The CRC-32C of `bytes`, following data whose CRC is `crc`.
uint32_t Crc32c(std::string_view bytes, uint32_t crc = 0);

// The same without the processor's instruction for it.
uint32_t PortableCrc32c(std::string_view bytes, uint32_t crc = 0);

// The form in which checkpoints store a CRC.
constexpr uint32_t MaskCrc(uint32_t crc) { return (crc >> 15 | crc << 17) + 0xa282ead8U; }

}  // namespace tfmini
