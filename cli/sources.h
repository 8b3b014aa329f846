// The files that a command reads, besides its feeds.
#pragma once

#include <string>
#include <vector>

#include "cli/options.h"

namespace tfmini::cli {

// The model's files, its plug-ins and op lists, and the files that --allow-read names.
std::vector<std::string> ModelFiles(const Model& model, const Options& options);

// Those below the folders that --allow-read names, but for the folders `left_out`.
std::vector<std::string> AllowedFiles(const Options& options, const std::vector<std::string>& left_out);

}  // namespace tfmini::cli
