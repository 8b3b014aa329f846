#pragma once

#include <string>
#include <vector>

#include "compiler/plan.h"

namespace tfmini {

// Fills in where each of the plan's steps takes its values from, and which fetches come from it.
void LinkSteps(const Plan& plan, const std::vector<std::string>& feed_names,
               const std::vector<std::string>& fetch_names, std::vector<StepInfo>& steps);

}  // namespace tfmini
