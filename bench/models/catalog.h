// The seeded models by name, at their full sizes.
#pragma once

#include "bench/models/models.h"

namespace tfmini::bench {

std::vector<std::string> BuiltInNames();

// Throws Error for an unknown name.
SeededModel BuiltIn(const std::string& name, int32_t batch);

}  // namespace tfmini::bench
