#include "tests/fuzz/graph_case.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "core/tensors.h"
#include "importers/import.h"
#include "tests/fuzz/targets.h"
#include "tests/support/golden.h"
#include "tfmini/session.h"

namespace tfmini::fuzz {
namespace {

constexpr std::string_view kRequestOp = "FuzzRequest";
// Both answers have their rounding errors, and mutations make problems worse conditioned.
constexpr double kToleranceFactor = 10;

struct Outcome {
  std::vector<Tensor> results;
  std::optional<Error> error;
};

Outcome RunRequest(const Model& model, const AttrMap& request, const std::vector<std::string>& disable) {
  try {
    Session session(model, {.device = "cpu", .threads = 1, .disable = disable, .timeout_seconds = kTimeoutSeconds});
    Call call = session.Prepare(request.Strings("feed_names"), request.Strings("fetches"));
    return {call.Run(test::Tensors(request, "feeds"))};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInternal) throw;
    return {{}, error};
  }
}

// The optimised run may skip work that fails, and need memory that the plain one does not.
void Compare(const Outcome& optimised, const std::vector<Tensor>& plain, const AttrMap& request) {
  if (const std::optional<Error>& error = optimised.error) {
    if (error->code() == ErrorCode::kResourceExhausted || error->code() == ErrorCode::kCancelled) return;
    Fail(ErrorCode::kInternal, "only the optimised run fails: {}", error->what());
  }
  if (!request.Has("tolerance")) return;
  for (size_t i = 0; i < plain.size(); ++i) {
    if (IsHandle(plain[i].dtype())) continue;
    const std::string why =
        test::Mismatch(optimised.results[i], plain[i], kToleranceFactor * request.Float("tolerance"));
    if (!why.empty()) Fail(ErrorCode::kInternal, "optimising changes {}: {}", request.Strings("fetches")[i], why);
  }
}

void LoadAndRun(std::string_view input) {
  const GraphDef graph = ImportBytes(input, {}).graph;
  const AttrMap& request = RequestOf(graph);
  const Model model =
      Model::FromBytes(input.data(), input.size(), {.limits = kLimits, .timeout_seconds = kTimeoutSeconds});
  const Outcome optimised = RunRequest(model, request, {});
  if (optimised.error && optimised.error->code() == ErrorCode::kCancelled) throw *optimised.error;
  const Outcome plain = RunRequest(model, request, {"all"});
  if (plain.error) throw *plain.error;
  if (!test::HasState(graph)) Compare(optimised, plain.results, request);
}

Seeds RunSeeds() {
  Seeds seeds;
  for (const NodeDef& golden : GoldenCases()) seeds.push_back(ExportGraphDef(GraphCaseOf(golden)));
  return seeds;
}

}  // namespace

const std::vector<NodeDef>& GoldenCases() {
  static const std::vector<NodeDef> cases = [] {
    std::vector<NodeDef> all;
    for (const auto& [name, path] : test::GoldenSuites())
      std::ranges::move(test::ReadSuite(path), std::back_inserter(all));
    std::erase_if(all, [](const NodeDef& golden) {
      return golden.attrs.Bool("fails") && !Succeeds([&] { ExportGraphDef(GraphCaseOf(golden)); });
    });
    return all;
  }();
  return cases;
}

GraphDef GraphCaseOf(const NodeDef& golden) {
  GraphDef graph = ImportBytes(golden.attrs.String("graph"), {}).graph;
  NodeDef& request = graph.nodes.emplace_back(NodeDef{"fuzz_request", std::string(kRequestOp)});
  for (const char* name : {"feed_names", "feeds", "fetches", "tolerance"}) {
    const Attr* attr = golden.attrs.Find(name);
    request.attrs.Set(name, attr != nullptr ? *attr : Attr());
  }
  return graph;
}

const AttrMap& RequestOf(const GraphDef& graph) {
  if (graph.nodes.empty() || graph.nodes.back().op != kRequestOp) Fail("the graph does not say what to run");
  return graph.nodes.back().attrs;
}

const Target kRuns = {"runs", Target::Form::kGraph, RunSeeds, LoadAndRun};

}  // namespace tfmini::fuzz
