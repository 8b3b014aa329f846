#pragma once

#include <optional>
#include <vector>

#include "compiler/lower/names.h"
#include "compiler/place/placement.h"
#include "ir/graph.h"
#include "registry/opdefs/notes.h"
#include "tfmini/model.h"

namespace tfmini {

// What a run is given and asked for.
struct Request {
  std::vector<TensorRef> feeds;
  std::vector<TensorRef> fetches;
  std::vector<int32_t> targets;
  auto operator<=>(const Request&) const = default;
};

enum class Unfed : uint8_t {
  kRefuse,   // A placeholder that is needed but not fed is an error.
  kFeed,     // Placeholders become further feeds; those with a default stay as they are.
  kStandIn,  // Also, a node that fails its check becomes a feed, with a warning. For looking at a graph only.
};

// On such a stand-in: the op that it replaces.
inline constexpr char kStandsForAttr[] = "+stands_for";

// The checked graph of canonical ops that serves a request. Its feeds, fetches and targets are the request's, in order.
// `target` is where it is to run, if it is. Throws Error, naming the node.
Graph Lower(const Model::Impl& model, const Request& request, Unfed unfed, Notes& notes,
            std::optional<Target> target = std::nullopt);

}  // namespace tfmini
