// What the ops of a file's nodes suggest about their part in the model. It may hold any op, known to tfmini or not.
#pragma once

#include <string_view>

namespace tfmini {

enum class FileRole {
  kVariable,
  kAssignment,
  kRestore,
  kEntersLoop,
  kLeavesLoop,
  kBranches,
  kSupplier,  // It takes the next examples from a queue or an iterator.
  kFillsSupplier,
  kLayer,
  kAddition,
  kScalarSummary,
  kStatistic,     // What a summary is computed by.
  kHousekeeping,  // Saving, training and logging.
  kByProduct,     // It is left unread as a matter of course.
  kOneResult,     // Its outputs past the first are no results.
};

bool HasRole(std::string_view op, FileRole role);

}  // namespace tfmini
