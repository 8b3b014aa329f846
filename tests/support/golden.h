// Cases whose answers came from TensorFlow. docs/testing.md describes the suite files.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "registry/opdefs/graph_def.h"
#include "tfmini/session.h"

namespace tfmini::test {

// For each op, how many cases ran it on the gpu back end.
using OpCounts = std::map<std::string, int>;

// The names and paths of the suites in tests/data/golden.
using GoldenSuite = std::pair<std::string, std::string>;
std::vector<GoldenSuite> GoldenSuites();

// Each node is one case.
std::vector<NodeDef> ReadSuite(const std::string& path);

// The values of a case's attr, such as "feeds". Empty if it is absent.
std::vector<Tensor> Tensors(const AttrMap& attrs, std::string_view name);

// Whether a second run of the graph may rightly give other answers.
bool HasState(const GraphDef& graph);

// Runs a case with every optimisation, several times, and with none. Returns why it fails, or nothing.
// Only the cases that keep no state, and so can run once more, add to `on_gpu`.
std::string CheckCase(const NodeDef& test_case, const std::string& device = "auto", OpCounts* on_gpu = nullptr);

// Why `got` is not `want`, or nothing.
std::string Mismatch(const Tensor& got, const Tensor& want, double tolerance);

// The same for real floats that each have their own `allowed` error. NaNs and infinities must match.
std::string MismatchBeyond(const Tensor& got, const Tensor& want, const Tensor& allowed);

}  // namespace tfmini::test
