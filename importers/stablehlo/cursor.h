#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/errors.h"

namespace tfmini::stablehlo {

// Reads the primitives of MLIR's bytecode. Each method throws Error past the end.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view Bytes(uint64_t count) {
    if (count > rest_.size()) Fail(ErrorCode::kInvalidModel, "it is cut off or damaged");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint8_t Byte() { return Bytes(1)[0]; }

  // The trailing zeros of the first byte count the further ones.
  uint64_t Number() {
    const uint8_t first = Byte();
    const int further = std::countr_zero(first);
    uint64_t value = 0;
    std::memcpy(&value, Bytes(further).data(), further);
    return first == 0 ? value : (value << 8 | first) >> (further + 1);
  }

  int64_t Signed() {
    const uint64_t zigzag = Number();
    return static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1));
  }

  // Of things that take at least a byte each.
  uint64_t Count() {
    const uint64_t count = Number();
    Cursor(rest_).Bytes(count);
    return count;
  }

 private:
  std::string_view rest_;
};

}  // namespace tfmini::stablehlo
