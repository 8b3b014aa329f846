#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <string_view>

namespace tfmini::cli {

// Bytes as a file, for the libraries that read through callbacks.
struct MemoryFile {
  static MemoryFile& At(void* file) { return *static_cast<MemoryFile*>(file); }

  int64_t Read(void* buffer, int64_t count) {
    const std::string_view rest = bytes.substr(std::min<size_t>(position, bytes.size()));
    const auto copied = static_cast<int64_t>(rest.copy(static_cast<char*>(buffer), std::max<int64_t>(count, 0)));
    position += copied;
    return copied;
  }

  int64_t Seek(int64_t offset, int whence) {
    const int64_t origin = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? position : std::ssize(bytes);
    int64_t target = 0;
    return __builtin_add_overflow(origin, offset, &target) || target < 0 ? -1 : position = target;
  }

  std::string_view bytes;
  int64_t position = 0;
};

}  // namespace tfmini::cli
