#pragma once

#include <string>
#include <vector>

#include "tfmini/report.h"

namespace tfmini::cli {

// The plan in Graphviz's language, with a colour for each back end.
std::string PlanDot(const std::vector<StepInfo>& steps);

}  // namespace tfmini::cli
