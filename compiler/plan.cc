#include "compiler/plan.h"

#include <algorithm>

#include "compiler/pipeline.h"
#include "ir/printer.h"

namespace tfmini {
namespace {

// One line for each remark, whichever ops it was made about.
std::vector<std::string> OneOfEach(const std::vector<Finding>& warnings) {
  std::vector<std::string> lines;
  for (const Finding& first : warnings) {
    if (&*std::ranges::find(warnings, first.text, &Finding::text) != &first) continue;
    int64_t others = -1;
    for (const Finding& warning : warnings) others += warning.text == first.text ? warning.nodes : 0;
    lines.push_back(fmt::format("{}{}: {}", NodeLabel(first.first_node, first.op),
                                others > 0 ? fmt::format(" and {} more", others) : "", first.text));
  }
  return lines;
}

Plan PlanOf(Graph graph, const PlanKey& key) {
  Plan plan{.graph = std::move(graph), .results_on_device = key.results_on_device};
  plan.device_feeds.resize(plan.graph.feeds.size());
  return plan;
}

Graph Lowered(const Source& source, const PlanKey& key, Notes& notes) {
  Graph graph = Lower(source, key.request, Unfed::kRefuse, notes, key.target);
  for (size_t i = 0; i < key.request.fetches.size(); ++i) {
    const DType dtype = graph.TypeOf(graph.fetches[i]);
    if (IsHandle(dtype))
      Fail("'{}' is a {}, which exists only inside the graph", source.TensorNameOf(key.request.fetches[i]), dtype);
  }
  return graph;
}

}  // namespace

Plan MakePlan(const Environment& environment, const PlanKey& key) {
  Notes notes(environment.source.strict());
  Plan plan = MakePlan(environment, key, Lowered(environment.source, key, notes));
  plan.warnings = OneOfEach(notes.warnings());
  return plan;
}

Plan MakePlan(const Environment& environment, const PlanKey& key, Graph lowered) {
  Plan plan = PlanOf(std::move(lowered), key);
  RunPasses(environment, key, plan);
  plan.graph.ForgetFacts();
  plan.program = MakeProgram(plan.graph);
  if (plan.uses_device && key.optimizations.capture) plan.segments = MarkSegments(plan.graph, plan.program);
  return plan;
}

std::string DumpAfter(const Environment& environment, const PlanKey& key, std::string_view pass) {
  Notes notes(environment.source.strict());
  Plan plan = PlanOf(Lowered(environment.source, key, notes), key);
  RunPasses(environment, key, plan, pass);
  return ToText(plan.graph);
}

}  // namespace tfmini
