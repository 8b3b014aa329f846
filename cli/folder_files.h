// The files of a folder of inputs, and the places of their results.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/outcome.h"
#include "cli/saving.h"

namespace tfmini::cli {

struct FolderFile {
  std::string path;
  std::vector<Destination> results;
  std::optional<Failure> failure;  // Why it cannot be an input.
};

// Those of its subfolders too, by name, without hidden files and the folders of `destinations`.
// Throws Error if there are none, and UsageError if results would lie among them.
std::vector<FolderFile> ListFolder(const std::string& folder, const std::vector<Destination>& destinations);

// Also the folders above it. Throws Error.
void MakeFolder(const std::filesystem::path& folder);

}  // namespace tfmini::cli
