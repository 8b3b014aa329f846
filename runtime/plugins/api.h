// The library's side of tfmini/plugin.h.
#pragma once

#include <atomic>
#include <exception>

#include "core/function_ref.h"
#include "tfmini/plugin.h"

// Holds the first failure of a callback until that has returned, so that no exception passes through a plug-in.
struct TfminiContext {
  virtual ~TfminiContext() = default;

  // Inside a catch block. Safe for threads.
  void KeepFailure() noexcept {
    if (!failed_.exchange(true)) failure_ = std::current_exception();
  }
  bool failed() const { return failed_.load(); }

  // Runs a plug-in's code, and then throws its failure, which is cleared.
  void Call(tfmini::FunctionRef<void()> callback);

 private:
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

namespace tfmini {

const TfminiApi& PluginApi();

}  // namespace tfmini
