#pragma once

#include <optional>
#include <vector>

#include "ir/graph.h"

namespace tfmini::recurrent {

// Proves how integers relate to the number of steps of a sequence, which is its first dimension.
class StepCount {
 public:
  StepCount(const Graph& graph, Edge sequence);

  bool Is(int64_t value) const { return steps_.number() == value; }
  bool Is(Edge edge) const;
  // Whether the edge holds 0, 1, ... for each step.
  bool IsCountedBy(Edge edge) const;
  // Whether the bound allows no step beyond the last.
  bool Contains(Edge bound) const { return Contains(bound, kDeepest); }
  // Whether it allows every step or, with `lengths`, every step below the greatest of them.
  bool IsWithin(Edge bound, std::optional<Edge> lengths = {}) const { return IsWithin(bound, lengths, kDeepest); }

 private:
  static constexpr int kDeepest = 4;  // Of nested minima and maxima.

  bool Contains(Edge bound, int depth) const;
  bool IsWithin(Edge bound, std::optional<Edge> lengths, int depth) const;

  const Graph& graph_;
  Edge sequence_;
  Dim steps_;
};

}  // namespace tfmini::recurrent
