#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "tfmini/error.h"

namespace tfmini::cli {

// A wrong command line, which ends in exit status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws an Error with kInvalidArgument.
template <class... Args>
[[noreturn]] void Refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorCode::kInvalidArgument, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace tfmini::cli
