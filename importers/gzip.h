#pragma once

#include <cstddef>
#include <string_view>

#include "core/files.h"
#include "core/inflate.h"

namespace tfmini {

// What a gzipped file may unpack to. No protocol buffer is larger.
inline constexpr size_t kMaxUnpackedBytes = size_t{2} << 30;

// Unpacks every member. Throws Error if the data is damaged, cut off, or longer than kMaxUnpackedBytes.
FileBytes Gunzip(std::string_view packed);

// The same, but stops after `count` bytes.
FileBytes GunzipHead(std::string_view packed, size_t count);

}  // namespace tfmini
