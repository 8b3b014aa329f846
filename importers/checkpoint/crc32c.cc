#include "importers/checkpoint/crc32c.h"

#include <array>

#include "importers/wire.h"

namespace tfmini {
namespace {

constexpr uint32_t kPolynomial = 0x82f63b78;

// Entry [k][b] is the effect of the byte b followed by k zero bytes.
constexpr auto kTables = [] {
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t state = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) state = state >> 1 ^ ((state & 1) != 0 ? kPolynomial : 0);
      table[byte] = state;
    }
  }
  return tables;
}();

#ifdef __x86_64__
__attribute__((target("sse4.2"))) uint32_t HardwareCrc32c(std::string_view bytes, uint32_t crc) {
  uint64_t state = ~crc;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) state = __builtin_ia32_crc32di(state, LoadFixed<uint64_t>(bytes));
  return PortableCrc32c(bytes, ~static_cast<uint32_t>(state));
}
#endif

}  // namespace

uint32_t PortableCrc32c(std::string_view bytes, uint32_t crc) {
  uint32_t state = ~crc;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    const uint64_t word = LoadFixed<uint64_t>(bytes) ^ state;
    state = 0;
    for (int i = 0; i < 8; ++i) state ^= kTables[7 - i][word >> (8 * i) & 0xff];
  }
  for (const char byte : bytes) state = state >> 8 ^ kTables[0][(state ^ static_cast<uint8_t>(byte)) & 0xff];
  return ~state;
}

uint32_t Crc32c(std::string_view bytes, uint32_t crc) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("sse4.2")) return HardwareCrc32c(bytes, crc);
#endif
  return PortableCrc32c(bytes, crc);
}

}  // namespace tfmini
