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

// The one axis of size 1 that an ExpandDims adds or a Squeeze drops, counted from the front. Else -1.
int UnitAxisOf(const Graph& graph, const Node& node);

// One value for each of `channels`, from a float32 constant of at most `rank` that varies along the last axis at most.
// Else nothing.
std::vector<double> PerChannel(const Graph& graph, Edge edge, int64_t channels, int rank);

// (x - mean) * gain + offset, for each channel.
struct ChannelTerms {
  std::vector<double> mean;
  std::vector<double> gain;
  std::vector<double> offset;
};
// Those of a FusedBatchNormV3 with constant statistics on channels-last input of this rank. Else nothing.
std::optional<ChannelTerms> TermsOfBatchNorm(const Graph& graph, const Node& node, int64_t channels, int rank);

// A node with one output, of the type of its first input unless `type` is given, and with that input's type as attr T.
Node NewNode(const Graph& graph, std::string name, OpId op, std::vector<Edge> inputs, DType type = DType::kInvalid);

}  // namespace tfmini
