#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/lower/lower.h"
#include "compiler/optimizations.h"
#include "compiler/passes/passes.h"
#include "compiler/place/placement.h"
#include "compiler/place/work_estimate.h"
#include "compiler/schedule/program.h"
#include "compiler/schedule/segment.h"

namespace tfmini {

// All that a plan depends on, besides the Environment.
struct PlanKey {
  Request request;
  OptimizationSet optimizations;
  std::set<std::string> written_variables;  // Those that the session may have changed.
  Target target = Target::kCpu;
  bool results_on_device = false;
  std::optional<bool> auto_uses_gpu;  // Overrides the choice that `auto` makes before it has seen a feed.
  DType half = DType::kInvalid;       // The 16-bit type that the precision allows, if any.
  auto operator<=>(const PlanKey&) const = default;
};

// How to serve a request. Immutable, so sessions share it.
struct Plan {
  Graph graph;
  Program program;
  std::vector<Segment> segments;
  WorkEstimate work;  // Only under `auto`.
  bool uses_device = false;
  bool results_on_device = false;
  std::vector<bool> device_feeds;  // Those that may come on the device and stay there.
  VariableUse variables;
  bool changes_state = false;    // It may write a variable or a table, or advance an iterator.
  bool has_fused_loops = false;  // A run may throw LoopNeeded.
  std::vector<std::string> warnings;
};

// All of a model and a machine that the compiler uses.
struct Environment {
  const Source& source;
  const KernelTable& kernels;
  WeightStore& store;
  const SessionState& initial_state;
  bool (*has_gpu)();
  const KernelTable& (*gpu_kernels)();  // Throws Error if there is no GPU module.
};

// Throws Error, naming the node.
Plan MakePlan(const Environment& environment, const PlanKey& key);

// The same for a graph that has been lowered. The key's request does not count.
Plan MakePlan(const Environment& environment, const PlanKey& key, Graph lowered);

// The graph that MakePlan has after the pass of that name, as text. Throws Error if there is no such pass.
std::string DumpAfter(const Environment& environment, const PlanKey& key, std::string_view pass);

}  // namespace tfmini
