// Compiled kernels on disk. Processes may share the folder, and no fault in it is an error.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tfmini {

// "nvrtc" under $TFMINI_CACHE_DIR, $XDG_CACHE_HOME/tfmini or $HOME/.cache/tfmini. Empty if the first is set but empty,
// or none is set.
std::filesystem::path KernelCacheFolder();

// Nothing if the entry is absent or damaged.
std::optional<std::string> ReadCacheEntry(const std::filesystem::path& folder, std::string_view key);

void WriteCacheEntry(const std::filesystem::path& folder, std::string_view key, std::string_view value);

}  // namespace tfmini
