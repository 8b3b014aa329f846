// The passes, in their order.
#pragma once

#include <string_view>

#include "compiler/plan.h"

namespace tfmini {

// Takes the plan's graph from lowering to placement, and fills in what the passes find out. It stops after the pass
// named `last`, if that is given. With TFMINI_VERIFY set in the environment, it verifies the graph after each pass.
void RunPasses(const Environment& environment, const PlanKey& key, Plan& plan, std::string_view last = {});

}  // namespace tfmini
