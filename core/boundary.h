#pragma once

#include <string_view>

#include "core/errors.h"

namespace tfmini {

// Inside a catch block of the public API, which throws nothing but Error. An Error goes on as it is; any other
// exception, such as std::bad_alloc, becomes one that starts with `activity`.
[[noreturn]] inline void RethrowAsError(std::string_view activity) {
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (...) {
    RethrowWithContext(activity);
  }
}

}  // namespace tfmini
