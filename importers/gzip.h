#pragma once

#include <cstddef>
#include <string_view>

#include "core/files.h"
#include "core/inflate.h"

namespace tfmini {

// Unpacks every member. Throws Error if the data is damaged, cut off, or longer than Limits::unpacked_bytes.
FileBytes Gunzip(std::string_view packed);

// The same, but stops after `count` bytes.
FileBytes GunzipHead(std::string_view packed, size_t count);

}  // namespace tfmini
