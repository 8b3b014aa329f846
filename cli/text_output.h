#pragma once

#include <string>

#include "cli/outcome.h"

namespace tfmini::cli {

// For standard output.
std::string OutcomeText(const Outcome& outcome);

// For standard error: the messages, the failure if there was one, and the reports that a drawing displaces.
std::string DiagnosticsText(const Outcome& outcome);
std::string FileDiagnosticsText(const FileReport& file);

}  // namespace tfmini::cli
