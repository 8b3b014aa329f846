#pragma once

#include "cli/feeds.h"
#include "cli/outcome.h"
#include "cli/overwrite_guard.h"
#include "cli/runner.h"
#include "cli/saving.h"

namespace tfmini::cli {

// Runs the model on each file of `shared.folder` and saves its results. A file's fault goes to standard error at once
// and to `outcome.files`, and the rest go on. Throws for a fault that every file would meet, and at the end if any
// failed.
// `recipe` is from RecipeOf, and `guard` knows all else that the command reads.
void RunFolder(const Model& model, const Options& options, const Feeds& shared,
               const std::vector<Destination>& destinations, const std::vector<std::string>& labels,
               const std::string& recipe, OverwriteGuard& guard, Runner& runner, Outcome& outcome);

}  // namespace tfmini::cli
