// Reads the arithmetic that makes one shape from another, as Keras and tf.tensordot write it.
#pragma once

#include <optional>
#include <vector>

#include "compiler/passes/matching.h"

namespace tfmini {

// A number times some of the dimensions of a tensor that are not known before the run.
struct ShapeTerm {
  bool operator==(const ShapeTerm&) const = default;

  int64_t factor = 1;
  uint64_t axes = 0;  // Bit i stands for dimension i.
};

class ShapeTerms {
 public:
  // `shape` is what is known of `tensor`.
  ShapeTerms(const Graph& graph, Edge tensor, const Shape& shape) : graph_(graph), tensor_(tensor), shape_(shape) {}

  // Each of the tensor's first `count` dimensions.
  std::vector<ShapeTerm> Leading(int count) const;
  // The product of its dimensions [first, last).
  ShapeTerm Product(int first, int last) const;

  // The elements of an integer scalar or vector, if products of constants and of the tensor's dimensions make them up.
  std::optional<std::vector<ShapeTerm>> At(Edge edge);
  // The control inputs that a node needs if it no longer reads what At was asked about.
  const std::vector<Edge>& context() const { return context_; }

 private:
  std::optional<std::vector<ShapeTerm>> At(Edge edge, int& budget);

  const Graph& graph_;
  Edge tensor_;
  Shape shape_;
  std::vector<Edge> context_;
};

}  // namespace tfmini
