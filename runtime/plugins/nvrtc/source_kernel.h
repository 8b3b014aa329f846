#pragma once

#include <filesystem>

#include "runtime/plugins/content.h"

namespace tfmini {

// Reads the op's pragmas. Its code is compiled when a node first runs, which tells the types and the card.
// Throws Error.
PluginContent LoadCudaSource(const std::filesystem::path& path);

}  // namespace tfmini
