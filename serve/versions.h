// What a model's base path holds.
#pragma once

#include <filesystem>
#include <map>

namespace tfmini::serve {

// The numbered folders. A file, or a folder that is a model itself, is version 1. Throws if it cannot be listed.
std::map<int64_t, std::filesystem::path> ListVersions(const std::filesystem::path& base);

// Changes with the name, the size or the time of any of the model's files.
size_t Fingerprint(const std::filesystem::path& version);

}  // namespace tfmini::serve
