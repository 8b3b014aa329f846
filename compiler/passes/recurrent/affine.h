// A float32 matrix inside a loop, read as a sum of products with constant weights, however its nodes spell that.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "ir/graph.h"
#include "registry/ops/recurrent_spec.h"

namespace tfmini::recurrent {

struct Affine {
  // The sources side by side, times `rows` rows of weights.
  struct Product {
    std::vector<Edge> sources;
    WeightBlock weights;
    int64_t rows;
  };

  // Nothing unless the weights are a constant matrix.
  static std::optional<Affine> OfProduct(const Graph& graph, std::vector<Edge> sources, Edge weights,
                                         bool transposed = false);

  int64_t width() const { return std::ssize(bias); }
  // These fail for a gated part or a peephole, and for columns that it lacks.
  std::optional<Affine> Columns(int64_t first, int64_t count) const;
  // This fails unless the edge is a constant that holds one value, or one for each column.
  bool AddBias(const Graph& graph, Edge edge);
  void Shift(float addend);
  void Scale(float factor);

  std::vector<Product> products;
  std::vector<float> bias;
  // Plus this value times a weight for each column.
  std::optional<Edge> peeped;
  std::vector<float> peephole;
  // Plus this value times another such sum.
  std::optional<Edge> gate;
  std::shared_ptr<const Affine> gated;
};

// The result has a product, or else a gated part or a peephole.
std::optional<Affine> ReadAffine(const Graph& graph, Edge edge);
// The sum whose sigmoid the edge holds. The sigmoid may have been taken of several gates at once.
std::optional<Affine> ReadInsideSigmoid(const Graph& graph, Edge edge);

// A constant row of float32 values.
std::optional<std::vector<float>> RowAt(const Graph& graph, Edge edge);

}  // namespace tfmini::recurrent
