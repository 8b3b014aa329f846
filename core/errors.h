// Formatted errors. The runtime adds the node's name and op to whatever a kernel or a rule throws.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "tfmini/dtype.h"
#include "tfmini/error.h"
#include "tfmini/shape.h"

namespace tfmini {

[[noreturn]] void ThrowFormatted(ErrorCode code, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn]] void Fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  ThrowFormatted(code, format, fmt::make_format_args(args...));
}

// Throws an Error with kInvalidArgument.
template <class... Args>
[[noreturn]] void Fail(fmt::format_string<Args...> format, Args&&... args) {
  ThrowFormatted(ErrorCode::kInvalidArgument, format, fmt::make_format_args(args...));
}

// Inside a catch block: throws the current exception as an Error whose message starts with "`context`: ".
[[noreturn]] void RethrowWithContext(std::string_view context);

// "node 'name' (op)".
std::string NodeLabel(std::string_view name, std::string_view op);

// Such as "[1,?,3]" or "unknown rank".
std::string ToString(const PartialShape& shape);

struct PlainFormatter {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
};

}  // namespace tfmini

template <>
struct fmt::formatter<tfmini::Shape> : tfmini::PlainFormatter {
  format_context::iterator format(const tfmini::Shape& shape, format_context& context) const;
};

template <>
struct fmt::formatter<tfmini::DType> : tfmini::PlainFormatter {
  format_context::iterator format(tfmini::DType dtype, format_context& context) const;
};
