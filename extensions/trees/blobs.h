// Yggdrasil's "blob sequence" files: a header of 8 bytes, and then records that each start with their 32-bit size.
#pragma once

#include "extensions/common/kernels.h"

namespace tfmini::extension {

std::string_view ReadWhole(const Context& context, const std::string& path);

// Throws if the file is damaged.
void ForEachBlob(const Context& context, const std::string& path, const std::function<void(std::string_view)>& visit);

}  // namespace tfmini::extension
