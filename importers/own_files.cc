#include "importers/own_files.h"

#include "core/files.h"
#include "importers/checkpoint/paths.h"
#include "importers/folders.h"

namespace tfmini {

std::vector<std::string> OwnFiles(const std::string& model_path, std::vector<std::string> wanted) {
  std::vector<std::string> own;
  std::erase_if(wanted, [](const std::string& path) { return !IsFolder(path) && !IsRegularFile(path); });
  if (model_path.empty() || wanted.empty()) return own;
  const std::string folder = JoinPath(AbsolutePath(FolderOf(model_path)), "");
  const std::string real_folder = RealPath(FolderOf(model_path));
  const std::string store = FolderOf(RealPath(model_path));
  for (const std::string& path : wanted) {
    if (!path.starts_with(folder)) continue;
    const std::string name = path.substr(folder.size());
    // A checkpoint's prefix may be empty.
    if (("/" + name).find("/.") != std::string::npos &&
        (name.find('/') != std::string::npos || !PrefixOf(name).empty()))
      continue;
    std::string real = RealPath(path);
    const bool beside = FolderOf(real) == real_folder || FolderOf(real) == store;
    if (real == JoinPath(real_folder, name) || real == JoinPath(store, name) ||
        (beside && IsRegularFile(real) && !NameOf(real).starts_with('.'))) {
      own.push_back(std::move(real));
    }
  }
  return own;
}

}  // namespace tfmini
