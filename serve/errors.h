// Failures as the protocol's status codes, and the log.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string_view>

#include "serving.pb.h"

namespace tfmini::serve {

namespace pb = tensorflow::serving;
using Status = pb::StatusProto;

struct Refusal : std::runtime_error {
  Refusal(Status::Code code, const std::string& message) : std::runtime_error(message), code(code) {}
  Status::Code code;
};

template <class... Args>
[[noreturn]] void Fail(Status::Code code, fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(code, fmt::format(format, std::forward<Args>(args)...));
}

// With INVALID_ARGUMENT.
template <class... Args>
[[noreturn]] void Fail(fmt::format_string<Args...> format, Args&&... args) {
  Fail(Status::INVALID_ARGUMENT, format, std::forward<Args>(args)...);
}

// In a handler. The message is printable UTF-8, and short enough for a header of gRPC.
Status CaughtStatus();

// One line on the standard error, with control characters spelt out.
void Log(std::string_view text);

}  // namespace tfmini::serve
