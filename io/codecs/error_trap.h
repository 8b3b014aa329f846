// What lets C++ errors and C codec libraries live together.
#pragma once

#include <csetjmp>
#include <cstdio>
#include <string>

#include "core/errors.h"
#include "core/function_ref.h"

namespace tfmini {

// Turns the fatal-error callback of a C library, which must not return, into an Error.
class ErrorTrap {
 public:
  // `task` starts the message, such as "cannot decode the PNG".
  explicit ErrorTrap(const char* task) : task_(task) {}

  // Escape jumps out of `body`, so no object with a destructor may be alive in there during a call to the library.
  void Run(FunctionRef<void()> body) {
    if (setjmp(target_) != 0) Fail("{}: {}", task_, static_cast<const char*>(reason_));
    body();
  }

  [[noreturn]] void Escape(const char* reason) {
    std::snprintf(reason_, sizeof reason_, "%s", reason);
    std::longjmp(target_, 1);
  }

 private:
  const char* task_;
  std::jmp_buf target_ = {};
  char reason_[256] = {};
};

// For output callbacks, which no exception may leave. False if memory ran out.
inline bool TryAppend(std::string& bytes, const void* data, size_t size) noexcept {
  try {
    bytes.append(static_cast<const char*>(data), size);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace tfmini
