#pragma once

#include <csignal>

#include "tfmini/limits.h"

namespace tfmini::python {

// While it lives, Ctrl-C cancels, and then reaches Python's handler as usual. For the main thread alone.
class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(Cancellation& cancellation);
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;
  ~CancelOnInterrupt();

 private:
  bool is_installed_ = false;
};

}  // namespace tfmini::python
