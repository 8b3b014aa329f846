#include "cli/overwrite_guard.h"

#include <sys/stat.h>

#include <filesystem>

#include "cli/errors.h"

namespace tfmini::cli {
namespace {

namespace fs = std::filesystem;

// The same for all names of a regular file, or of one that is yet to be made. Empty for anything else.
std::string IdentityOf(const std::string& name) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  fs::path path = fs::absolute(name, ignored);
  for (int links = 0; links < kMostLinks; ++links) {
    struct stat status {};
    if (stat(path.c_str(), &status) == 0) {
      return S_ISREG(status.st_mode) ? fmt::format("{} {}", status.st_dev, status.st_ino) : "";
    }
    // A link, or a folder on the way, may come to lead somewhere once the command has written its other files.
    const fs::path next = fs::is_symlink(path, ignored) ? path.parent_path() / fs::read_symlink(path, ignored)
                                                        : fs::weakly_canonical(path, ignored);
    if (next == path || next.empty()) break;
    path = next;
  }
  return path;
}

}  // namespace

void OverwriteGuard::Reads(const std::string& path, const std::string& role) {
  uses_.try_emplace(IdentityOf(path), fmt::format("'{}', which is {}", path, role));
}

void OverwriteGuard::Writes(const std::string& path, const std::string& option) {
  const std::string identity = IdentityOf(path);
  if (identity.empty()) return;
  const auto [use, is_free] = uses_.try_emplace(identity, fmt::format("'{}', which {} writes too", path, option));
  if (is_free) return;
  throw UsageError(fmt::format("{} '{}' would overwrite {}; choose another name", option, path, use->second));
}

}  // namespace tfmini::cli
