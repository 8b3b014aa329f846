#pragma once

#include <string>

#include "cli/outcome.h"

namespace tfmini::cli {

// For standard output.
std::string OutcomeText(const Outcome& outcome);

// For standard error: the messages, and the failure if there was one.
std::string DiagnosticsText(const Outcome& outcome);

}  // namespace tfmini::cli
