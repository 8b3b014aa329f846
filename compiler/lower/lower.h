#pragma once

#include <optional>
#include <vector>

#include "compiler/lower/source.h"
#include "registry/opdefs/notes.h"

namespace tfmini {

enum class Unfed : uint8_t {
  kRefuse,   // A placeholder that is needed but not fed is an error.
  kFeed,     // Placeholders become further feeds; those with a default stay as they are.
  kStandIn,  // Also, a node that fails its check becomes a feed, with a warning. For looking at a graph only.
};

// On such a stand-in.
struct StandIn final : Params {
  explicit StandIn(std::string_view op) : op(op) {}
  std::string ToString() const override { return "stands for " + op; }

  std::string op;
};

// The checked graph of canonical ops that serves a request. Its feeds, fetches and targets are the request's, in order.
// `target` is where it is to run, if it is. Throws Error, naming the node.
Graph Lower(const Source& source, const Request& request, Unfed unfed, Notes& notes,
            std::optional<Target> target = std::nullopt);

// The same for a call of a function on the CPU, with a feed for each argument.
Graph LowerFunction(const Source& source, const FunctionAttr& callee, const std::vector<DType>& types, Notes& notes);

// Makes each placeholder that has a default an Identity of that.
void TakeDefaults(Graph& graph);

}  // namespace tfmini
