// From a file's bytes to the value of an input.
#pragma once

#include <string>
#include <vector>

#include "cli/options.h"

namespace tfmini::cli {

// A path, with what its prefix says about the files there.
struct FilePath {
  enum class Form : uint8_t { kByContent, kLines, kExamples };

  // "lines:" and "examples:" are prefixes only before a path that exists, or that looks like one.
  static FilePath Parse(const std::string& value);

  std::string path;
  Form form = Form::kByContent;
};

struct FileFeed {
  Tensor value;
  bool is_picture = false;
  std::vector<std::string> warnings = {};
};

// One string, under as many axes as the input has.
Tensor StringFeed(std::string text, const TensorInfo& input);

// Throws Error.
FileFeed DecodeFeed(std::string bytes, const FilePath& file, const TensorInfo& input, const Model& model,
                    const Options& options);

}  // namespace tfmini::cli
