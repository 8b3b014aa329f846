#include "runtime/plugins/nvrtc/disk_cache.h"

#include <cstdlib>

#include "core/errors.h"
#include "core/files.h"
#include "importers/checkpoint/crc32c.h"

namespace tfmini {
namespace {

std::string EntryPath(const std::filesystem::path& folder, std::string_view key) {
  return (folder / fmt::format("{:08x}.kernel", Crc32c(key))).string();
}

// An entry is this, the value's checksum and the value. It holds the whole key, so names may collide.
std::string EntryHead(std::string_view key) { return fmt::format("{}\n{}", key.size(), key); }

std::string Checksum(std::string_view value) { return fmt::format("{:08x}{:016x}", Crc32c(value), value.size()); }

}  // namespace

std::filesystem::path KernelCacheFolder() {
  using std::filesystem::path;
  if (const char* own = secure_getenv("TFMINI_CACHE_DIR")) return *own == '\0' ? path() : path(own) / "nvrtc";
  for (const auto& [variable, below] : {std::pair("XDG_CACHE_HOME", "tfmini"), {"HOME", ".cache/tfmini"}}) {
    const char* base = secure_getenv(variable);
    if (base != nullptr && *base == '/') return path(base) / below / "nvrtc";
  }
  return {};
}

std::optional<std::string> ReadCacheEntry(const std::filesystem::path& folder, std::string_view key) try {
  const FileBytes file = ReadFile(EntryPath(folder, key));
  const std::string head = EntryHead(key);
  const size_t start = head.size() + Checksum("").size();
  if (file.bytes.size() < start) return std::nullopt;
  const std::string_view value = file.bytes.substr(start);
  return file.bytes.starts_with(head + Checksum(value)) ? std::optional<std::string>(value) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

void WriteCacheEntry(const std::filesystem::path& folder, std::string_view key, std::string_view value) try {
  std::error_code ignored;
  create_directories(folder, ignored);
  WriteFileAtomically(EntryPath(folder, key), (EntryHead(key) + Checksum(value)).append(value));
} catch (const Error&) {
  // The next process compiles again.
}

}  // namespace tfmini
