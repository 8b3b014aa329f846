// --top and --labels.
#pragma once

#include <string>
#include <vector>

#include "cli/options.h"

namespace tfmini::cli {

struct RankedClass {
  int64_t index = 0;
  double score = 0;
  std::string label;  // May be empty.
};

// The best classes of each row of an output. The classes lie along its last axis.
struct Ranking {
  std::string name;
  std::vector<std::vector<RankedClass>> rows;
};

// None without --labels. Throws Error.
std::vector<std::string> ReadLabels(const Options& options);

// Ranks the outputs of floats, or else those of integers; with labels, only those of as many classes. Throws Error if
// there are none.
std::vector<Ranking> Rank(const NamedTensors& outputs, int top, const std::vector<std::string>& labels);

std::string RankingText(const std::vector<Ranking>& rankings);

}  // namespace tfmini::cli
