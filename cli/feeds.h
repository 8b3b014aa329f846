// What the --input arguments mean.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/file_feed.h"
#include "cli/options.h"

namespace tfmini::cli {

// A folder whose files are fed one at a time.
struct FolderInput {
  std::string name;  // Empty if each file is an .npz, or is for the model's only input.
  std::string path;
  FilePath::Form form = FilePath::Form::kByContent;
};

struct Feeds {
  std::vector<std::string> names;
  std::vector<Tensor> values;
  std::vector<std::string> bare_names;  // Given without a value, which --freeze allows.
  std::vector<std::string> files;       // Those that the arguments named.
  std::vector<std::string> scalars;     // The names that were given a scalar literal, which --freeze fixes.
  std::vector<std::string> warnings;
  bool has_picture = false;
  std::optional<FolderInput> folder;
};

// Throws UsageError for an argument of the wrong form, and Error for a value that cannot be read or does not fit.
Feeds ReadFeeds(const Model& model, const Options& options);

// `feeds`, and those from a file of their folder. Threads may call it at once. Throws Error.
Feeds FeedsWithFile(const Model& model, const Options& options, Feeds feeds, const std::string& path);

}  // namespace tfmini::cli
