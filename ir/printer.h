#pragma once

#include <string>

#include "ir/graph.h"

namespace tfmini {

// A line for each node, and for each node of a body. Control characters in names and attrs are escaped.
std::string ToText(const Graph& graph);

}  // namespace tfmini
