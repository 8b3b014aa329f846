#pragma once

#include "extensions/common/kernels.h"

namespace tfmini::extension {

void AddDecisionForests(Ops& ops);
void AddBoostedTrees(Ops& ops);

}  // namespace tfmini::extension
