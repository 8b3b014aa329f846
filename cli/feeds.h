// What the --input arguments mean.
#pragma once

#include <string>
#include <vector>

#include "cli/options.h"

namespace tfmini::cli {

struct Feeds {
  std::vector<std::string> names;
  std::vector<Tensor> values;
  std::vector<std::string> bare_names;  // Given without a value, which --freeze allows.
  bool has_picture = false;
};

// Throws UsageError for an argument of the wrong form, and Error for a value that cannot be read or does not fit.
Feeds ReadFeeds(const Model& model, const Options& options);

}  // namespace tfmini::cli
