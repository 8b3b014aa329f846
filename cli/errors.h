#pragma once

#include <fmt/core.h>

#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "cli/advice.h"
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

struct Failure {
  std::optional<ErrorCode> code;  // None for a wrong command line.
  std::string message;
};

// What `action` throws, if anything.
template <class Action>
std::optional<Failure> FailureOf(const Action& action) {
  try {
    action();
    return std::nullopt;
  } catch (const UsageError& error) {
    return Failure{std::nullopt, error.what()};
  } catch (const Error& error) {
    return Failure{error.code(), WithFlags(error.what())};
  } catch (const std::bad_alloc&) {
    return Failure{ErrorCode::kResourceExhausted, "out of memory"};
  } catch (const std::exception& error) {
    return Failure{ErrorCode::kInternal, error.what()};
  }
}

}  // namespace tfmini::cli
