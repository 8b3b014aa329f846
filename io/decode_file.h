#pragma once

#include <filesystem>

#include "core/errors.h"
#include "core/files.h"
#include "core/work.h"

namespace tfmini {

// Returns decode(the file's bytes), and puts the path before any error.
template <class Decode>
auto DecodeFile(const std::filesystem::path& path, const Limits& limits, const Decode& decode) {
  const Work work(limits);
  const FileBytes file = ReadFile(path.string());
  try {
    return decode(file.bytes);
  } catch (...) {
    RethrowWithContext(fmt::format("cannot read '{}'", path.string()));
  }
}

}  // namespace tfmini
