// The targets for what the extensions read from a model.
#include <algorithm>
#include <map>

#include "core/errors.h"
#include "importers/import.h"
#include "tests/fuzz/graph_case.h"
#include "tests/fuzz/targets.h"
#include "tests/support/golden.h"
#include "tfmini/io.h"
#include "tfmini/tfmini.h"

namespace tfmini::fuzz {
namespace {

bool HoldsSerialized(const NodeDef& node) {
  return node.op == "SentencepieceOp" ||
         (node.op == "Const" && (node.name == "model" || node.attrs.Type("dtype") == DType::kUInt8));
}

std::string SerializedIn(const NodeDef& node) {
  if (node.op != "Const") return node.attrs.String("model");
  const Tensor value = node.attrs.Find("value")->tensors.at(0).Expand();
  if (value.dtype() == DType::kString) return *value.data<std::string>();
  return {value.data<uint8_t>(), value.data<uint8_t>() + value.size()};
}

void SetSerialized(NodeDef& node, std::string_view bytes) {
  if (node.op != "Const") return node.attrs.Set("model", Attr::String(std::string(bytes)));
  const Tensor value = node.attrs.Type("dtype") == DType::kString
                           ? Tensor::Scalar(std::string(bytes))
                           : Tensor::From<uint8_t>({std::ssize(bytes)}, {bytes.begin(), bytes.end()});
  node.attrs.Set("value", Attr::OfTensor(StoredTensor::Of(value)));
}

const std::map<std::string, GraphDef>& SerializedCases() {
  static const std::map<std::string, GraphDef> cases = [] {
    std::map<std::string, GraphDef> found;
    for (const auto& [suite, path] : test::GoldenSuites()) {
      if (suite != "tokenizers" && suite != "ensembles") continue;
      for (const NodeDef& golden : test::ReadSuite(path)) {
        GraphDef graph = GraphCaseOf(golden);
        if (std::ranges::any_of(graph.nodes, HoldsSerialized)) found[golden.name] = std::move(graph);
      }
    }
    return found;
  }();
  return cases;
}

Seeds SerializedSeeds() {
  Seeds seeds;
  for (const auto& [name, graph] : SerializedCases()) {
    seeds.push_back(Labelled{name, SerializedIn(*std::ranges::find_if(graph.nodes, HoldsSerialized))}.Joined());
  }
  return seeds;
}

Session SessionOf(const Model& model) {
  return Session(model, {.device = "cpu", .threads = 1, .timeout_seconds = kTimeoutSeconds});
}

void RunSerialized(std::string_view input) {
  const Labelled serialized = Labelled::Of(input);
  const auto found = SerializedCases().find(serialized.label);
  if (found == SerializedCases().end()) Fail("there is no case {}", serialized.label);
  GraphDef graph = found->second;
  SetSerialized(*std::ranges::find_if(graph.nodes, HoldsSerialized), serialized.bytes);
  const std::string bytes = ExportGraphDef(graph);
  const AttrMap& request = RequestOf(graph);
  SessionOf(Model::FromBytes(bytes.data(), bytes.size(), {.limits = kLimits}))
      .Prepare(request.Strings("feed_names"), request.Strings("fetches"))
      .Run(test::Tensors(request, "feeds"));
}

Seeds ForestSeeds() {
  Seeds seeds;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(ScratchModels() / "forests")) {
    if (entry.path().parent_path().filename() != "assets" || entry.file_size() == 0) continue;
    seeds.push_back(Labelled{entry.path().lexically_relative(ScratchModels()), ReadBytes(entry.path())}.Joined());
  }
  std::ranges::sort(seeds);
  return seeds;
}

void RunForest(std::string_view input) {
  static const Seeds seeds = ForestSeeds();
  const Labelled file = Labelled::Of(input);
  if (std::ranges::count(seeds, file.label, [](const std::string& seed) { return Labelled::Of(seed).label; }) == 0) {
    Fail("no forest has the file {}", file.label);
  }
  const std::filesystem::path model = (ScratchModels() / file.label).parent_path().parent_path();
  WithFile(file.label, file.bytes, [&] {
    SessionOf(Model::Load(model, {.limits = kLimits, .timeout_seconds = kTimeoutSeconds}))
        .Run(ReadNpz(model.parent_path() / "inputs.npz"), {"y"});
  });
}

}  // namespace

const Target kSerialized = {"serialized", Target::Form::kLabelled, SerializedSeeds, RunSerialized};
const Target kForests = {"forests", Target::Form::kLabelled, ForestSeeds, RunForest};

}  // namespace tfmini::fuzz
