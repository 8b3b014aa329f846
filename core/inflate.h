// Unpacking of DEFLATE data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/files.h"

namespace tfmini {

enum class Packing : uint8_t { kZlib, kGzip };

struct Inflated {
  FileBytes data;
  std::string_view unread;  // What follows the last member, or the point where `count` was reached.
  std::string fault;        // Such as "cut off (truncated)". If it is not empty, the other members are.
};

inline bool IsGzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b\x08"); }

// Unpacks member after member, and stops after `count` bytes.
Inflated Inflate(std::string_view packed, Packing packing, size_t count);

}  // namespace tfmini
