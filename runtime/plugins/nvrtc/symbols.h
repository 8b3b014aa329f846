#pragma once

#include <dlfcn.h>

#include "core/errors.h"

namespace tfmini {

// Sets `function` to what a loaded library exports under `name`. Throws Error if it has no such thing.
template <class Function>
void BindSymbol(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  if (function == nullptr) Fail(ErrorCode::kUnsupported, "{}; CUDA 12 or 13 is needed", dlerror());
}

}  // namespace tfmini
