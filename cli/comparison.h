// --compare.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tfmini/tensor.h"

namespace tfmini::cli {

struct Comparison {
  std::string name;
  double error =
      0;  // The largest difference over the largest finite expected value. Infinite if there is a `mismatch`.
  double tolerance = 0;
  std::string mismatch;  // A difference that has no size, such as that of two shapes.

  bool agrees() const { return mismatch.empty() && error <= tolerance; }
};

// One for each of `expected`, whose names must all be among the outputs.
std::vector<Comparison> Compare(const NamedTensors& outputs, const NamedTensors& expected,
                                std::optional<double> tolerance);

std::string ComparisonText(const std::vector<Comparison>& comparisons);

}  // namespace tfmini::cli
