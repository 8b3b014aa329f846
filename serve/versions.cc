#include "serve/versions.h"

#include <re2/re2.h>

#include "cli/text.h"
#include "serve/errors.h"

namespace tfmini::serve {

namespace fs = std::filesystem;

std::map<int64_t, fs::path> ListVersions(const fs::path& base) {
  std::error_code error;
  if (fs::is_regular_file(base, error)) return {{1, base}};
  std::map<int64_t, fs::path> versions;
  bool is_model = false;
  for (const fs::directory_entry& entry : fs::directory_iterator(base, error)) {
    const fs::path name = entry.path().filename();
    const std::optional<int64_t> number = cli::ParseNumber<int64_t>(name.native());
    if (std::error_code ignored; number && *number >= 0 && entry.is_directory(ignored))
      versions.emplace(*number, entry.path());
    is_model |= name.native().starts_with("saved_model.") || name == "tfhub_module.pb" || name.extension() == ".meta";
  }
  if (error) Fail(Status::NOT_FOUND, "cannot list '{}': {}", base.string(), error.message());
  if (versions.empty() && is_model) versions.emplace(1, base);
  return versions;
}

size_t Fingerprint(const fs::path& version) {
  std::error_code ignored;
  const auto of_file = [&ignored](const fs::path& path) -> size_t {
    if (!fs::is_regular_file(path, ignored)) return 0;
    const auto time = fs::last_write_time(path, ignored).time_since_epoch().count();
    return std::hash<std::string>()(fmt::format("{} {} {}", path.string(), fs::file_size(path, ignored), time));
  };
  size_t sum = of_file(version);
  std::error_code error;
  // A log may grow beside a model.
  static const RE2 is_part(R"(^(variables|assets|checkpoint)|\.(pb|meta|index|data-|ckpt|zip|tar|tgz))", RE2::Latin1);
  for (fs::recursive_directory_iterator entry(version, error), end; !error && entry != end; entry.increment(error)) {
    if (entry.depth() > 0 || RE2::PartialMatch(entry->path().filename().native(), is_part)) {
      sum += of_file(entry->path());
    } else {
      entry.disable_recursion_pending();
    }
  }
  return sum;
}

}  // namespace tfmini::serve
