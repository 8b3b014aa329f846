// The writing half of core/files.h.
#include <sys/stat.h>

#include <atomic>
#include <cstdio>
#include <filesystem>

#include "core/descriptor.h"
#include "core/files.h"

namespace tfmini {
namespace {

// Where the file system allows it, the new file has no name until it is whole, so not even a kill leaves it behind.
void Replace(const std::string& path, const struct stat* old, FunctionRef<void(int)> write) {
  static std::atomic<unsigned> serial;
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  // Not made from the file's own name, which may be as long as a name can be.
  const std::string temporary = fmt::format("{}.tfmini-{}-{}.tmp", folder, getpid(), serial++);
  const int nameless = access("/proc/self/fd", F_OK) == 0 ? Descriptor::Open(folder + ".", O_WRONLY | O_TMPFILE) : -1;
  const Descriptor file(nameless >= 0 ? nameless : Descriptor::Open(temporary, O_WRONLY | O_CREAT | O_EXCL));
  try {
    if (old != nullptr) fchmod(file.get(), old->st_mode & 0777);
    write(file.get());
    const std::string link = fmt::format("/proc/self/fd/{}", nameless);
    if (fsync(file.get()) != 0 ||
        (nameless >= 0 && linkat(AT_FDCWD, link.c_str(), AT_FDCWD, temporary.c_str(), AT_SYMLINK_FOLLOW) != 0) ||
        std::rename(temporary.c_str(), path.c_str()) != 0) {
      FailWithErrno();
    }
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
}

}  // namespace

void WriteFileAtomically(const std::string& path, FunctionRef<void(int)> write) try {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return Replace(path, nullptr, write);
  if (S_ISREG(status.st_mode)) return Replace(std::filesystem::canonical(path).string(), &status, write);
  write(Descriptor(path, O_WRONLY).get());
} catch (...) {
  RethrowWithContext(fmt::format("cannot write '{}'", path));
}

void WriteFileAtomically(const std::string& path, std::string_view bytes) {
  WriteFileAtomically(path, [bytes](int descriptor) { WriteAll(descriptor, bytes); });
}

std::string RealPath(const std::string& path) {
  std::error_code error;
  std::string real = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error).string();
  if (real.size() > 1 && real.ends_with('/')) real.pop_back();
  return real;
}

// /var/tmp comes before /tmp, which is often held in memory.
std::array<const char*, 2> TemporaryFolders() {
  const char* chosen = secure_getenv("TMPDIR");
  return {chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp", "/tmp"};
}

void WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) FailWithErrno();
    if (count > 0) bytes.remove_prefix(count);
  }
}

}  // namespace tfmini
