#include "cli/folder_files.h"

#include <algorithm>
#include <map>

#include "cli/errors.h"

namespace tfmini::cli {
namespace {

namespace fs = std::filesystem;

bool IsHidden(const std::string& name) { return name.starts_with('.') || name == "Thumbs.db" || name == "desktop.ini"; }

bool IsDestination(const fs::path& folder, const std::vector<Destination>& destinations) {
  std::error_code ignored;
  return std::ranges::any_of(destinations,
                             [&](const Destination& other) { return fs::equivalent(folder, other.path, ignored); });
}

class Lister {
 public:
  explicit Lister(const std::vector<Destination>& destinations) : destinations_(destinations) {}

  void AddFolder(const fs::path& folder, const fs::path& relative) {
    std::vector<fs::path> entries;
    std::error_code fault;
    for (fs::directory_iterator entry(folder, fault); !fault && entry != fs::directory_iterator();
         entry.increment(fault)) {
      if (!IsHidden(entry->path().filename())) entries.push_back(entry->path());
    }
    if (fault) AddFailure(folder, "the folder cannot be read: " + fault.message());
    std::ranges::sort(entries);
    for (const fs::path& entry : entries) AddEntry(entry, relative / entry.filename());
  }

  std::vector<FolderFile> files;

 private:
  void AddEntry(const fs::path& path, const fs::path& relative) {
    std::error_code fault;
    const fs::file_status status = fs::status(path, fault);
    if (fault) return AddFailure(path, "it cannot be read: " + fault.message());
    if (is_regular_file(status)) return AddFile(path, relative);
    if (!is_directory(status)) return AddFailure(path, "it is a pipe, a socket or a device, and not a file");
    if (IsDestination(path, destinations_)) return;
    if (fs::is_symlink(path, fault)) return AddFailure(path, "it is a link to a folder, which is not followed");
    AddFolder(path, relative);
  }

  // The file's own extension stays, so that a.jpg and a.png do not meet.
  void AddFile(const fs::path& path, const fs::path& relative) {
    FolderFile file{path};
    for (const Destination& destination : destinations_) {
      const char* extension = destination.picture_of.empty() ? ".npz" : ".png";
      fs::path result = destination.path / relative;
      if (relative.extension() != extension) result += extension;
      const auto [owner, is_new] = owners_.try_emplace(result.lexically_normal(), path);
      if (!is_new) {
        return AddFailure(path, fmt::format("its result '{}' is also that of '{}'", result.string(), owner->second));
      }
      file.results.push_back({result, destination.picture_of});
    }
    files.push_back(std::move(file));
  }

  void AddFailure(const fs::path& path, std::string message) {
    files.push_back({.path = path, .failure = Failure{ErrorCode::kIo, std::move(message)}});
  }

  const std::vector<Destination>& destinations_;
  std::map<std::string, std::string> owners_;
};

// Whether `inner` is `outer` or lies below it.
bool IsWithin(const fs::path& inner, const fs::path& outer) {
  std::error_code fault;
  const fs::path way = fs::relative(inner, outer, fault);
  return !fault && !way.empty() && *way.begin() != "..";
}

}  // namespace

std::vector<FolderFile> ListFolder(const std::string& folder, const std::vector<Destination>& destinations) {
  for (const Destination& destination : destinations) {
    if (!IsDestination(folder, {destination})) continue;
    throw UsageError(fmt::format("the results need a folder of their own, and '{}' holds the inputs", folder));
  }
  Lister lister(destinations);
  lister.AddFolder(folder, {});
  if (lister.files.empty()) Refuse("the folder '{}' has no files", folder);
  // With the results above the inputs, those of a subfolder could replace inputs.
  for (const Destination& destination : destinations) {
    if (!IsWithin(folder, destination.path)) continue;
    for (const FolderFile& file : lister.files) {
      for (const Destination& result : file.results) {
        if (!IsWithin(result.path, folder)) continue;
        throw UsageError(
            fmt::format("the result '{}' would lie among the inputs; save to another folder", result.path));
      }
    }
  }
  return std::move(lister.files);
}

void MakeFolder(const fs::path& folder) {
  std::error_code fault;
  fs::create_directories(folder, fault);
  if (!fault) return;
  throw Error(ErrorCode::kIo, fmt::format("cannot make the folder '{}': {}", folder.string(), fault.message()));
}

}  // namespace tfmini::cli
