#include "importers/folders.h"

#include <algorithm>
#include <filesystem>

#include "core/errors.h"

namespace tfmini {

namespace fs = std::filesystem;

bool IsFolder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool IsRegularFile(const std::string& path) {
  std::error_code ignored;
  return path.find('\0') == std::string::npos && fs::is_regular_file(path, ignored);
}

std::string FindMaybeGzipped(const std::string& path) {
  if (IsRegularFile(path)) return path;
  return IsRegularFile(path + ".gz") ? path + ".gz" : "";
}

std::vector<std::string> ListFolder(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    names.push_back(entry->path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

std::string FolderOf(const std::string& path) {
  const fs::path folder = fs::path(path).parent_path();
  return folder.empty() ? "." : folder.string();
}

std::string NameOf(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string ForeignNameOf(std::string_view path) { return std::string(path.substr(path.find_last_of("/\\") + 1)); }

std::string JoinPath(const std::string& folder, std::string_view name) {
  return fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
}

std::string AbsolutePath(const std::string& path) {
  std::error_code error;
  fs::path absolute;
  for (const fs::path& part : fs::absolute(path, error)) {
    if (part == "..") {
      // Through a link, ".." does not lead back, so it cannot be removed by its spelling alone.
      absolute = fs::weakly_canonical(absolute / part, error);
    } else if (part != "." && !part.empty()) {
      absolute /= part;
    }
  }
  return error ? path : absolute.string();
}

std::string WithoutSuffix(std::string text, std::string_view suffix) {
  if (text.ends_with(suffix)) text.resize(text.size() - suffix.size());
  return text;
}

std::string QuotedList(const std::vector<std::string>& names) {
  constexpr size_t kMaxShown = 8;
  std::string text;
  for (size_t i = 0; i < std::min(names.size(), kMaxShown); ++i)
    text += fmt::format("{}'{}'", i > 0 ? ", " : "", names[i]);
  return names.size() > kMaxShown ? fmt::format("{} and {} more", text, names.size() - kMaxShown) : text;
}

}  // namespace tfmini
