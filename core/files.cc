#include "core/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

#include "core/errors.h"
#include "core/mapped_file.h"
#include "core/work.h"

namespace tfmini {
namespace {

constexpr size_t kMaxStreamBytes = size_t{2} << 30;  // No protocol buffer is larger.

[[noreturn]] void FailWithErrno() {
  const int number = errno;
  Fail(number == ENOENT ? ErrorCode::kNotFound : ErrorCode::kIo, "{}", std::generic_category().message(number));
}

int Open(const std::string& path, int flags) { return open(path.c_str(), flags | O_CLOEXEC, 0666); }

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {
    if (number_ < 0) FailWithErrno();
  }
  Descriptor(const std::string& path, int flags) : Descriptor(Open(path, flags)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }
  int get() const { return number_; }

 private:
  int number_;
};

FileBytes ReadStream(int descriptor) {
  auto text = std::make_shared<std::string>();
  char buffer[1 << 16];
  while (const ssize_t count = read(descriptor, buffer, sizeof buffer)) {
    if (count < 0 && errno != EINTR) FailWithErrno();
    if (count > 0) text->append(buffer, count);
    if (text->size() > CurrentLimits().file_bytes) FailPastLimit(&Limits::file_bytes, "the stream");
    CurrentBudget().RequireRoom(text->size());
    CheckStop();
    if (text->size() > kMaxStreamBytes) Fail(ErrorCode::kResourceExhausted, "the stream is longer than 2 GiB");
  }
  return {*text, text};
}

// Where the file system allows it, the new file has no name until it is whole, so not even a kill leaves it behind.
void Replace(const std::string& path, const struct stat* old, FunctionRef<void(int)> write) {
  static std::atomic<unsigned> serial;
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  // Not made from the file's own name, which may be as long as a name can be.
  const std::string temporary = fmt::format("{}.tfmini-{}-{}.tmp", folder, getpid(), serial++);
  const int nameless = access("/proc/self/fd", F_OK) == 0 ? Open(folder + ".", O_WRONLY | O_TMPFILE) : -1;
  const Descriptor file(nameless >= 0 ? nameless : Open(temporary, O_WRONLY | O_CREAT | O_EXCL));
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

FileBytes ReadFile(const std::string& path) try {
  const Descriptor file(path, O_RDONLY);
  struct stat status {};
  if (fstat(file.get(), &status) != 0) FailWithErrno();
  if (S_ISREG(status.st_mode) && std::cmp_greater(status.st_size, CurrentLimits().file_bytes)) {
    FailPastLimit(&Limits::file_bytes, fmt::format("its size, {} bytes,", status.st_size));
  }
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return ReadStream(file.get());
  const std::shared_ptr<const MappedFile> mapping = MappedFile::Map(path, file.get(), status);
  return mapping ? FileBytes{mapping->bytes(), mapping, mapping.get()} : ReadStream(file.get());
} catch (...) {
  RethrowWithContext(fmt::format("cannot read '{}'", path));
}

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

void WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) FailWithErrno();
    if (count > 0) bytes.remove_prefix(count);
  }
}

}  // namespace tfmini
