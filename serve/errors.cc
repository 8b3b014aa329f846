#include "serve/errors.h"

#include <cstdio>

#include "cli/advice.h"
#include "cli/text.h"
#include "tfmini/error.h"

namespace tfmini::serve {
namespace {

Status::Code CodeOf(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
      return Status::INVALID_ARGUMENT;
    case ErrorCode::kInvalidModel:
      return Status::DATA_LOSS;
    case ErrorCode::kNotFound:
    case ErrorCode::kIo:
      return Status::NOT_FOUND;
    case ErrorCode::kUnsupported:
      return Status::UNIMPLEMENTED;
    case ErrorCode::kResourceExhausted:
      return Status::RESOURCE_EXHAUSTED;
    case ErrorCode::kCancelled:
      return Status::DEADLINE_EXCEEDED;
    case ErrorCode::kOutOfRange:
      return Status::OUT_OF_RANGE;
    case ErrorCode::kInternal:
      break;
  }
  return Status::INTERNAL;
}

Status StatusOf(Status::Code code, std::string_view message) {
  constexpr size_t kLongest = 600;
  Status status;
  status.set_error_code(code);
  status.set_error_message(cli::Escaped(message.substr(0, kLongest)) + (message.size() > kLongest ? "..." : ""));
  return status;
}

}  // namespace

Status CaughtStatus() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return StatusOf(refusal.code, refusal.what());
  } catch (const Error& error) {
    return StatusOf(CodeOf(error.code()), cli::WithFlags(error.what()));
  } catch (const std::bad_alloc&) {
    return StatusOf(Status::RESOURCE_EXHAUSTED, "the server is out of memory");
  } catch (const std::exception& error) {
    return StatusOf(Status::INTERNAL, error.what());
  }
}

void Log(std::string_view text) { std::fprintf(stderr, "%s\n", cli::Escaped(text).c_str()); }

}  // namespace tfmini::serve
