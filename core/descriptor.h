#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

#include "core/errors.h"

namespace tfmini {

[[noreturn]] inline void FailWithErrno() {
  const int number = errno;
  Fail(number == ENOENT ? ErrorCode::kNotFound : ErrorCode::kIo, "{}", std::generic_category().message(number));
}

// Owns an open file. The constructors throw Error with the system's reason if it could not be opened.
class Descriptor {
 public:
  // Negative on failure.
  static int Open(const std::string& path, int flags) { return open(path.c_str(), flags | O_CLOEXEC, 0666); }

  explicit Descriptor(int number) : number_(number) {
    if (number_ < 0) FailWithErrno();
  }
  Descriptor(const std::string& path, int flags) : Descriptor(Open(path, flags)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  int get() const { return number_; }

  // Returns how many bytes it read, which is less than `count` only at the end of the file.
  size_t ReadAt(size_t offset, void* to, size_t count) const {
    size_t done = 0;
    while (done < count) {
      const ssize_t got =
          pread(number_, static_cast<char*>(to) + done, count - done, static_cast<off_t>(offset + done));
      if (got == 0) break;
      if (got < 0 && errno != EINTR) FailWithErrno();
      if (got > 0) done += got;
    }
    return done;
  }

 private:
  int number_;
};

}  // namespace tfmini
