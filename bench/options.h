#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cli/options.h"

namespace tfmini::bench {

using Arguments = std::vector<std::string>;

// One point of a sweep.
struct Setting {
  int threads = 0;
  std::string device;
  std::string precision;
  std::string disable;  // As --disable takes it, or empty.

  // Such as "threads:2/gpu/tf32/without:fuse".
  std::string Name() const;
  // For tfmini-run.
  Arguments ToArguments() const;
  // Throws cli::UsageError if a value is wrong.
  SessionOptions ForSession() const;
};

// An empty path means that the option was not given.
struct Options {
  std::string reply;  // The text for --help, which replaces all work.
  std::string suite = "models";
  std::vector<std::string> models;
  Arguments file;  // The user's model and what goes with it, for tfmini-run.
  std::vector<int32_t> batches;
  std::vector<Setting> settings;
  double seconds = 0.5;  // How long a row is timed.
  bool check = false;
  bool in_process = false;
  std::string steps;
  std::string export_folder;
  Arguments benchmark;  // For Google Benchmark, after the program's name.
};

// `arguments` start with the program's name. Both throw cli::UsageError.
Options ParseOptions(std::span<const char* const> arguments);
// What tfmini-run makes of `arguments`, which do not.
cli::Options ParseRunOptions(const Arguments& arguments);

inline Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace tfmini::bench
