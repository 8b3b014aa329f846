#pragma once

#include <string>
#include <vector>

#include "importers/import.h"

namespace tfmini {

// Adds a run of `nodes`, which the file names as its initialisers. If there are none, it adds an optional run of
// init_all_tables, and one for each fixed table that has exactly one initialiser, if that needs no feed.
void PlanInitializers(std::vector<std::string> nodes, bool optional, ImportedModel& model);

}  // namespace tfmini
