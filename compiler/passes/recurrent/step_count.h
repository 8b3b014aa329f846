#pragma once

#include <optional>
#include <vector>

#include "ir/graph.h"

namespace tfmini::recurrent {

// Proves how integers relate to the number of steps of a sequence, which is its first dimension.
class StepCount {
 public:
  // `shapes` are those of InferShapes.
  StepCount(const Graph& graph, const std::vector<std::vector<PartialShape>>& shapes, Edge sequence);

  bool Is(int64_t value) const { return known_ >= 0 && known_ == value; }
  bool Is(Edge edge) const;
  // Whether the edge holds 0, 1, ... for each step.
  bool IsCountedBy(Edge edge) const;
  // Whether the bound allows no step beyond the last.
  bool Contains(Edge bound) const { return Contains(bound, kDeepest); }
  // Whether it allows every step or, with `lengths`, every step below the greatest of them.
  bool IsWithin(Edge bound, std::optional<Edge> lengths = {}) const { return IsWithin(bound, lengths, kDeepest); }

 private:
  static constexpr int kDeepest = 4;  // Of nested minima and maxima.

  struct Dim {
    bool operator==(const Dim&) const = default;
    Edge tensor;
    int64_t axis;
  };

  // The same dimension of the earliest tensor that is sure to have it.
  Dim Origin(Dim dim) const;
  bool Contains(Edge bound, int depth) const;
  bool IsWithin(Edge bound, std::optional<Edge> lengths, int depth) const;

  const Graph& graph_;
  Dim origin_;
  int64_t known_ = -1;
};

}  // namespace tfmini::recurrent
