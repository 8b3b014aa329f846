#include "cli/sources.h"

#include <algorithm>
#include <filesystem>

namespace tfmini::cli {
namespace {

namespace fs = std::filesystem;

// Adds nothing for what is no folder. Links to folders are not followed.
void AddFilesBelow(const fs::path& folder, const std::vector<std::string>& left_out, std::vector<std::string>& files) {
  std::error_code fault;
  std::error_code ignored;
  const auto is_this = [&](const std::string& other) { return fs::equivalent(folder, other, ignored); };
  if (std::ranges::any_of(left_out, is_this)) return;
  for (fs::directory_iterator entry(folder, fault); !fault && entry != fs::directory_iterator();
       entry.increment(fault)) {
    if (entry->is_regular_file(ignored)) {
      files.push_back(entry->path());
    } else if (!entry->is_symlink(ignored)) {
      AddFilesBelow(entry->path(), left_out, files);
    }
  }
}

}  // namespace

std::vector<std::string> ModelFiles(const Model& model, const Options& options) {
  const LoadOptions& load = options.load;
  std::vector<std::string> files = {options.model, load.checkpoint};
  for (const std::vector<fs::path>* named : {&load.plugins, &load.op_lists, &load.allow_read}) {
    files.insert(files.end(), named->begin(), named->end());
  }
  for (const fs::path& path : model.files()) {
    files.push_back(path);
    AddFilesBelow(path, {}, files);
  }
  std::error_code ignored;
  std::erase_if(files,
                [&](const std::string& path) { return !fs::exists(path, ignored) || fs::is_directory(path, ignored); });
  return files;
}

std::vector<std::string> AllowedFiles(const Options& options, const std::vector<std::string>& left_out) {
  std::vector<std::string> files;
  for (const fs::path& path : options.load.allow_read) AddFilesBelow(path, left_out, files);
  return files;
}

}  // namespace tfmini::cli
