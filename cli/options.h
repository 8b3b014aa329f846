#pragma once

#include <optional>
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
};

inline constexpr char kUnusedPictureOptions[] =
    "no input is decoded as a picture, so --resize, --mean, --scale and --bgr have no effect";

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
  std::vector<std::string> save_pngs;
  std::vector<double> png_range;  // None, or the values of black and white.
  bool skip_done = false;
  bool keep_state = false;
  std::string compare;
  std::optional<double> tolerance;
  int top = 0;
  std::string labels;
  bool devices = false;
  bool inspect = false;
  bool tensors = false;
  bool explain = false;
  bool dot = false;
  std::string dump;  // The name of a pass.
  int benchmark_runs = 0;
  std::string profile;
  std::string freeze;

  bool needs_results() const {
    return !save.empty() || !save_pngs.empty() || benchmark_runs > 0 || !profile.empty() || !compare.empty() || top > 0;
  }
  bool needs_session() const {
    return needs_results() || explain || !dump.empty() || (!inspect && !tensors && freeze.empty());
  }
  bool has_unused_picture_options(bool feeds_picture) const {
    return !feeds_picture &&
           (picture.resize || !picture.mean.empty() || picture.scale != 1 || (picture.bgr && save_pngs.empty()));
  }
};

// `arguments` start with the program's name. Throws UsageError.
Options ParseOptions(std::span<const char* const> arguments);

// Whether --json is there. It holds for a command line that cannot be parsed, too.
bool WantsJson(std::span<const char* const> arguments);

}  // namespace tfmini::cli
