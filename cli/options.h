#pragma once

#include <span>
#include <string>
#include <vector>

#include "tfmini/tfmini.h"

namespace tfmini::cli {

struct PictureOptions {
  bool resize = false;
  std::vector<double> mean;  // None, one for all channels, or red, green and blue.
  double scale = 1;
  bool bgr = false;

  bool operator==(const PictureOptions&) const = default;
};

// An empty path means that the option was not given.
struct Options {
  std::string reply;  // The text for --help or --version, which replaces all work.
  std::string model;
  LoadOptions load;
  SessionOptions session;
  std::vector<std::string> inputs;
  PictureOptions picture;
  std::vector<std::string> outputs;
  std::vector<std::string> inits;
  std::string save;
  bool devices = false;
  bool inspect = false;
  bool explain = false;
  int benchmark_runs = 0;
  std::string profile;
  std::string freeze;

  bool needs_results() const { return !save.empty() || benchmark_runs > 0 || !profile.empty(); }
  bool needs_session() const { return needs_results() || explain || (!inspect && freeze.empty()); }
};

// `arguments` start with the program's name. Throws UsageError.
Options ParseOptions(std::span<const char* const> arguments);

// Whether --json is there. It holds for a command line that cannot be parsed, too.
bool WantsJson(std::span<const char* const> arguments);

}  // namespace tfmini::cli
