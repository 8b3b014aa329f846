// JSON is written in ASCII. Bytes that are not UTF-8 become U+FFFD.
#pragma once

#include <string>
#include <vector>

#include "cli/outcome.h"

namespace tfmini::cli {

// One object on one line.
std::string OutcomeJson(const Outcome& outcome);

// The trace event format that Perfetto reads.
std::string TraceJson(const std::vector<StepInfo>& steps, const std::vector<StepEvent>& events);

}  // namespace tfmini::cli
