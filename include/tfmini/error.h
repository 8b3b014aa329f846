#pragma once

#include <stdexcept>
#include <string>

#include "tfmini/export.h"

namespace tfmini {

enum class ErrorCode {
  kInvalidArgument,    // A feed, an option or a value met during the run is wrong.
  kInvalidModel,       // The file is no model, or the graph is malformed.
  kNotFound,           // No such file, tensor, signature or variable.
  kUnsupported,        // The graph is sound but needs an op, a type or a device that is not available.
  kResourceExhausted,  // Memory ran out, or a limit was passed.
  kIo,                 // A file could not be read or written.
  kInternal,           // A bug in tfmini.
  kCancelled,          // A run was stopped, by the caller or by its time limit.
  kOutOfRange,         // An iterator has no further element.
};

// The one exception type of the library. what() names the node, the fact and the way out.
class TFMINI_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace tfmini
