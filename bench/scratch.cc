#include "bench/scratch.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "core/errors.h"

namespace tfmini::bench {
namespace {

struct TemporaryFolder {
  TemporaryFolder() {
    if (mkdtemp(path.data()) == nullptr) Fail(ErrorCode::kIo, "cannot make '{}': {}", path, std::strerror(errno));
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path = std::filesystem::temp_directory_path() / "tfmini-bench-XXXXXX";
};

}  // namespace

std::string ScratchPath(const std::string& name) {
  static const TemporaryFolder folder;
  return folder.path + "/" + name;
}

}  // namespace tfmini::bench
