#pragma once

#include "cli/options.h"
#include "cli/outcome.h"

namespace tfmini::cli {

// Does what the options ask, and prints nothing but the course of a folder's run. If it throws, `outcome` keeps what
// was found until then.
void Execute(const Options& options, Outcome& outcome);

}  // namespace tfmini::cli
