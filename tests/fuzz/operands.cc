// The ops that read a format from a string. The label names a golden case, and the bytes replace its first string.
#include <algorithm>
#include <map>
#include <optional>

#include "core/errors.h"
#include "importers/import.h"
#include "tests/fuzz/graph_case.h"
#include "tests/fuzz/targets.h"
#include "tests/support/golden.h"
#include "tfmini/session.h"

namespace tfmini::fuzz {
namespace {

constexpr std::string_view kReaders[] = {"Decode",      "Deserialize",    "ExtractJpeg", "Parse",  "StringLength",
                                         "StringSplit", "StringToNumber", "Substr",      "Unicode"};

struct Reader {
  std::string graph;
  std::vector<std::string> feed_names;
  std::vector<Tensor> feeds;
  std::vector<std::string> fetches;
  size_t operand = 0;  // Among the feeds.
  std::optional<Call> call;
};

// Constants are fed too, so that the first string is a feed whichever way it was drawn.
std::optional<Reader> ReaderOf(const AttrMap& golden) {
  Reader reader{golden.String("graph"), golden.Strings("feed_names"), test::Tensors(golden, "feeds"),
                golden.Strings("fetches")};
  for (const NodeDef& node : ImportBytes(reader.graph, {}).graph.nodes) {
    const auto names_it = [&](const std::string& name) { return name.substr(0, name.find(':')) == node.name; };
    reader.operand = std::ranges::find_if(reader.feed_names, names_it) - reader.feed_names.begin();
    if (reader.operand == reader.feeds.size()) {
      if (node.op != "Const") continue;
      reader.feed_names.push_back(node.name);
      reader.feeds.push_back(node.attrs.GetTensor("value").Expand());
    }
    const Tensor& value = reader.feeds[reader.operand];
    if (value.dtype() == DType::kString && value.size() != 0) return reader;
  }
  return std::nullopt;
}

std::map<std::string, Reader>& Readers() {
  static std::map<std::string, Reader> readers = [] {
    std::map<std::string, Reader> found;
    for (const NodeDef& golden : GoldenCases()) {
      const auto names_it = [&](std::string_view stem) { return golden.op.starts_with(stem); };
      if (golden.attrs.Bool("fails") || std::ranges::none_of(kReaders, names_it)) continue;
      if (std::optional<Reader> reader = ReaderOf(golden.attrs)) found.emplace(golden.name, *std::move(reader));
    }
    return found;
  }();
  return readers;
}

Seeds OperandSeeds() {
  Seeds seeds;
  for (const auto& [name, reader] : Readers()) {
    seeds.push_back(Labelled{name, *reader.feeds[reader.operand].data<std::string>()}.Joined());
  }
  return seeds;
}

void ReadOperand(std::string_view input) {
  const Labelled operand = Labelled::Of(input);
  const auto found = Readers().find(operand.label);
  if (found == Readers().end()) Fail("there is no case {}", operand.label);
  Reader& reader = found->second;
  if (!reader.call) {
    const Model model = Model::FromBytes(reader.graph.data(), reader.graph.size(), {.limits = kLimits});
    reader.call = Session(model, {.device = "cpu", .threads = 1}).Prepare(reader.feed_names, reader.fetches);
  }
  std::vector<Tensor> feeds = reader.feeds;
  Tensor& strings = feeds[reader.operand] = feeds[reader.operand].Clone();
  *strings.data<std::string>() = std::string(operand.bytes);
  reader.call->Run(feeds);
}

}  // namespace

const Target kOperands = {"operands", Target::Form::kLabelled, OperandSeeds, ReadOperand};

}  // namespace tfmini::fuzz
