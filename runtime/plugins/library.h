// Plug-ins that speak tfmini/plugin.h.
#pragma once

#include <filesystem>
#include <functional>

#include "runtime/plugins/content.h"
#include "tfmini/plugin.h"

namespace tfmini {

// Throws Error with the first failure.
PluginContent RunEntryPoint(const std::function<void(const TfminiApi*, TfminiContext*)>& entry_point);

// The library is never unloaded, since its code may have left threads or exit handlers behind. Throws Error.
PluginContent LoadLibrary(const std::filesystem::path& path);

}  // namespace tfmini
