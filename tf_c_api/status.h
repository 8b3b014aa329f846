// Errors as statuses, and bytes as buffers.
#pragma once

#include <fmt/format.h>

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

#include "c_api.pb.h"
#include "tensorflow/c/c_api.h"

struct TF_Status {
  TF_Code code = TF_OK;
  std::string message;
  std::map<std::string, std::string> payloads;
};

namespace tfmini::c_api {

struct StatusError : std::runtime_error {
  StatusError(TF_Code code, const std::string& message) : std::runtime_error(message), code(code) {}
  TF_Code code;
};

template <class... Args>
[[noreturn]] void Fail(TF_Code code, fmt::format_string<Args...> format, Args&&... args) {
  throw StatusError(code, fmt::format(format, std::forward<Args>(args)...));
}

// In a handler: sets the status, which may be null, from the exception.
void ReportException(TF_Status* status) noexcept;
void ThrowUnlessOk(const TF_Status& status);

// The body of a function of the API. After an exception, its result is zero.
template <class Body>
auto Guard(TF_Status* status, const Body& body) noexcept -> decltype(body()) {
  try {
    if (status != nullptr && status->code != TF_OK) *status = {};
    return body();
  } catch (...) {
    ReportException(status);
    return decltype(body())();
  }
}

template <class Message>
Message Parse(const void* data, size_t size, std::string_view what) {
  Message message;
  if (size > INT32_MAX || !message.ParseFromArray(data, static_cast<int>(size))) {
    Fail(TF_INVALID_ARGUMENT, "the {} does not parse as a binary protocol buffer", what);
  }
  return message;
}

// Throws unless the buffer is empty.
void Fill(TF_Buffer* buffer, std::string_view bytes);

}  // namespace tfmini::c_api
