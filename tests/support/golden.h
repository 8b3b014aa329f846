// Cases whose answers came from TensorFlow. docs/testing.md describes the suite files.
#pragma once

#include <string>
#include <vector>

#include "registry/graph_def.h"
#include "tfmini/tensor.h"

namespace tfmini::test {

// Each node is one case.
std::vector<NodeDef> ReadSuite(const std::string& path);

// Runs a case with every optimisation, twice, and with none. Returns why it fails, or nothing.
std::string CheckCase(const NodeDef& test_case);

// Why `got` is not `want`, or nothing.
std::string Mismatch(const Tensor& got, const Tensor& want, double tolerance);

}  // namespace tfmini::test
