#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tfmini/report.h"

namespace tfmini {

// What checking and adapting a graph had to say. Equal remarks on nodes of one op are counted, not repeated.
class Notes {
 public:
  // If strict, Warn throws Error.
  explicit Notes(bool strict = false) : strict_(strict) {}

  // Something that was tolerated but not understood.
  void Warn(std::string_view op, std::string_view node, std::string_view text);
  // Something that was changed with its meaning kept.
  void Adapted(std::string_view op, std::string_view node, std::string_view text);

  const std::vector<Finding>& warnings() const { return warnings_; }
  const std::vector<Finding>& adaptations() const { return adaptations_; }

 private:
  bool strict_;
  std::vector<Finding> warnings_;
  std::vector<Finding> adaptations_;
};

}  // namespace tfmini
