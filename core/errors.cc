#include "core/errors.h"

#include <fmt/format.h>

#include <new>

namespace tfmini {

void ThrowFormatted(ErrorCode code, fmt::string_view format, fmt::format_args args) {
  throw Error(code, fmt::vformat(format, args));
}

void RethrowWithContext(std::string_view context) {
  try {
    throw;
  } catch (const Error& error) {
    Fail(error.code(), "{}: {}", context, error.what());
  } catch (const std::bad_alloc&) {
    Fail(ErrorCode::kResourceExhausted, "{}: out of memory", context);
  } catch (const std::length_error&) {
    Fail(ErrorCode::kResourceExhausted, "{}: the memory needed is too large", context);
  } catch (const std::exception& error) {
    Fail(ErrorCode::kInternal, "{}: {}", context, error.what());
  }
}

std::string NodeLabel(std::string_view name, std::string_view op) { return fmt::format("node '{}' ({})", name, op); }

std::string ToString(const PartialShape& shape) { return shape ? shape->ToString() : "unknown rank"; }

}  // namespace tfmini

// A shape in a message may be one that a model asked for, so negative dimensions show as they are.
fmt::format_context::iterator fmt::formatter<tfmini::Shape>::format(const tfmini::Shape& shape,
                                                                    format_context& context) const {
  return fmt::format_to(context.out(), "[{}]", fmt::join(shape.begin(), shape.end(), ","));
}

fmt::format_context::iterator fmt::formatter<tfmini::DType>::format(tfmini::DType dtype,
                                                                    format_context& context) const {
  return fmt::format_to(context.out(), "{}", tfmini::DTypeName(dtype));
}
