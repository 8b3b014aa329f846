// Questions that the passes which match patterns have in common.
#pragma once

#include <optional>

#include "ir/rewriter.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"

namespace tfmini {

inline bool GivesFloat32(const Node& node) { return !node.types.empty() && node.types[0] == DType::kFloat32; }

// The value of a float32 constant of rank 0.
std::optional<float> ScalarAt(const Graph& graph, Edge edge);
// The elements of a short integer constant of rank 0 or 1.
std::optional<Shape> IntsAt(const Graph& graph, Edge edge);

// With -1 for each dimension that is no number.
inline PartialShape ShapeAt(const Graph& graph, Edge edge) { return NumbersOf(graph.FactOf(edge).shape); }
// Whether the value has these dimensions in every run.
bool HasDims(const Graph& graph, Edge edge, const Dims& dims);

}  // namespace tfmini
