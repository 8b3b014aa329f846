#pragma once

#include <string>
#include <vector>

#include "cli/options.h"

namespace tfmini::cli {

// An output as a picture for WritePng. A guess at its range, and a loss by clipping, add to `messages`.
// Throws Error if it is not one picture.
Tensor OutputPicture(const std::string& name, const Tensor& output, const Options& options,
                     std::vector<Message>& messages);

}  // namespace tfmini::cli
