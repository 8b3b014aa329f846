#include "tf_c_api/status.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "tfmini/error.h"

namespace tfmini::c_api {
namespace {

TF_Code CodeOf(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
    case ErrorCode::kInvalidModel:
      return TF_INVALID_ARGUMENT;
    case ErrorCode::kNotFound:
    case ErrorCode::kIo:
      return TF_NOT_FOUND;
    case ErrorCode::kUnsupported:
      return TF_UNIMPLEMENTED;
    case ErrorCode::kResourceExhausted:
      return TF_RESOURCE_EXHAUSTED;
    case ErrorCode::kCancelled:
      return TF_DEADLINE_EXCEEDED;
    case ErrorCode::kOutOfRange:
      return TF_OUT_OF_RANGE;
    case ErrorCode::kInternal:
      break;
  }
  return TF_INTERNAL;
}

TF_Code CodeOfErrno(int number) {
  constexpr std::pair<int, TF_Code> kCodes[] = {{0, TF_OK},
                                                {ENOENT, TF_NOT_FOUND},
                                                {EEXIST, TF_ALREADY_EXISTS},
                                                {EACCES, TF_PERMISSION_DENIED},
                                                {EPERM, TF_PERMISSION_DENIED},
                                                {EROFS, TF_PERMISSION_DENIED},
                                                {EINVAL, TF_INVALID_ARGUMENT},
                                                {ENAMETOOLONG, TF_INVALID_ARGUMENT},
                                                {EISDIR, TF_FAILED_PRECONDITION},
                                                {ENOTDIR, TF_FAILED_PRECONDITION},
                                                {ENOMEM, TF_RESOURCE_EXHAUSTED},
                                                {ENOSPC, TF_RESOURCE_EXHAUSTED},
                                                {EMFILE, TF_RESOURCE_EXHAUSTED},
                                                {ETIMEDOUT, TF_DEADLINE_EXCEEDED},
                                                {ENOSYS, TF_UNIMPLEMENTED},
                                                {EAGAIN, TF_UNAVAILABLE}};
  for (const auto& [known, code] : kCodes) {
    if (known == number) return code;
  }
  return TF_UNKNOWN;
}

}  // namespace

void ReportException(TF_Status* status) noexcept {
  if (status == nullptr) return;
  try {
    throw;
  } catch (const StatusError& error) {
    TF_SetStatus(status, error.code, error.what());
  } catch (const Error& error) {
    TF_SetStatus(status, CodeOf(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    TF_SetStatus(status, TF_RESOURCE_EXHAUSTED, "out of memory");
  } catch (const std::exception& error) {
    TF_SetStatus(status, TF_INTERNAL, error.what());
  }
}

void ThrowUnlessOk(const TF_Status& status) {
  if (status.code != TF_OK) throw StatusError(status.code, status.message);
}

void Fill(TF_Buffer* buffer, std::string_view bytes) {
  if (buffer->data != nullptr) Fail(TF_INVALID_ARGUMENT, "the TF_Buffer for the result must be empty");
  void* copy = std::malloc(bytes.size() + 1);
  if (copy == nullptr) throw std::bad_alloc();
  bytes.copy(static_cast<char*>(copy), bytes.size());
  *buffer = {copy, bytes.size(), [](void* data, size_t /*length*/) { std::free(data); }};
}

}  // namespace tfmini::c_api

using tfmini::c_api::Guard;

const char* TF_Version() { return "2.19.1"; }

TF_Status* TF_NewStatus() { return new (std::nothrow) TF_Status; }
void TF_DeleteStatus(TF_Status* status) { delete status; }
TF_Code TF_GetCode(const TF_Status* s) { return s->code; }
const char* TF_Message(const TF_Status* s) { return s->message.c_str(); }

void TF_SetStatus(TF_Status* s, TF_Code code, const char* msg) {
  Guard(nullptr, [&] { *s = {code, code != TF_OK && msg != nullptr ? msg : "", {}}; });
  s->code = code;
}

void TF_SetStatusFromIOError(TF_Status* s, int error_code, const char* context) {
  Guard(s, [&] {
    *s = {tfmini::c_api::CodeOfErrno(error_code), {}, {}};
    if (error_code != 0) s->message = fmt::format("{}; {}", context, std::generic_category().message(error_code));
  });
}

void TF_SetPayload(TF_Status* s, const char* key, const char* value) {
  if (s->code != TF_OK) Guard(nullptr, [&] { s->payloads[key] = value; });
}

void TF_ForEachPayload(const TF_Status* s, TF_PayloadVisitor visitor, void* capture) {
  for (const auto& [key, value] : s->payloads) visitor(key.c_str(), value.c_str(), capture);
}

TF_Buffer* TF_NewBuffer() { return new (std::nothrow) TF_Buffer{}; }
TF_Buffer TF_GetBuffer(TF_Buffer* buffer) { return *buffer; }

TF_Buffer* TF_NewBufferFromString(const void* proto, size_t proto_len) {
  return Guard(nullptr, [&] {
    auto buffer = std::make_unique<TF_Buffer>();
    tfmini::c_api::Fill(buffer.get(), {static_cast<const char*>(proto), proto_len});
    return buffer.release();
  });
}

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer != nullptr && buffer->data_deallocator != nullptr) {
    buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  }
  delete buffer;
}
