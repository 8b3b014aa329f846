// The target for StableHLO: the module of a golden case of JAX is replaced, and the case is run.
#include <algorithm>
#include <map>

#include "core/errors.h"
#include "importers/import.h"
#include "tests/fuzz/graph_case.h"
#include "tests/fuzz/targets.h"
#include "tfmini/tfmini.h"

namespace tfmini::fuzz {
namespace {

AttrMap& CallIn(GraphDef& graph) { return std::ranges::find(graph.nodes, "XlaCallModule", &NodeDef::op)->attrs; }

const std::map<std::string, GraphDef>& ModuleCases() {
  static const std::map<std::string, GraphDef> cases = [] {
    std::map<std::string, GraphDef> found;
    for (const NodeDef& golden : GoldenCases()) {
      if (golden.op == "XlaCallModule") found[golden.name] = GraphCaseOf(golden);
    }
    return found;
  }();
  return cases;
}

Seeds ModuleSeeds() {
  Seeds seeds;
  for (auto [name, graph] : ModuleCases()) seeds.push_back(Labelled{name, CallIn(graph).String("module")}.Joined());
  return seeds;
}

void RunModule(std::string_view input) {
  const Labelled module = Labelled::Of(input);
  const auto found = ModuleCases().find(module.label);
  if (found == ModuleCases().end()) Fail("there is no case {}", module.label);
  GraphDef graph = found->second;
  CallIn(graph).Set("module", Attr::String(std::string(module.bytes)));
  const std::string bytes = ExportGraphDef(graph);
  const AttrMap& request = RequestOf(graph);
  Session(Model::FromBytes(bytes.data(), bytes.size(), {.limits = kLimits}),
          {.device = "cpu", .threads = 1, .timeout_seconds = kTimeoutSeconds})
      .Run({{request.Strings("feed_names").at(0), request.Find("feeds")->tensors.at(0).Expand()}},
           request.Strings("fetches"));
}

}  // namespace

const Target kModules = {"modules", Target::Form::kLabelled, ModuleSeeds, RunModule};

}  // namespace tfmini::fuzz
