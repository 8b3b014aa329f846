// tfmini-replay [--start N] [--device NAME] SUITE...: runs suites of cases, with a line before and after each.
// tfmini-replay --time SUITE: prints the seconds of each case's quickest run on one thread.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>

#include "tests/support/golden.h"
#include "tests/support/graph_builder.h"

namespace {

double SecondsOf(const tfmini::AttrMap& attrs) {
  constexpr int kRuns = 5;
  const std::string& graph = attrs.String("graph");
  tfmini::Session session(tfmini::Model::FromBytes(graph.data(), graph.size()), {.device = "cpu", .threads = 1});
  tfmini::Call call = session.Prepare(attrs.Strings("feed_names"), attrs.Strings("fetches"));
  const std::vector<tfmini::Tensor> feeds = tfmini::test::Tensors(attrs, "feeds");
  std::vector<tfmini::Tensor> results;
  auto least = std::chrono::duration<double>::max();
  for (int run = 0; run < kRuns; ++run) {
    const auto start = std::chrono::steady_clock::now();
    call.Run(feeds, results);
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 3 && std::string_view(argv[1]) == "--time") {
    for (const tfmini::NodeDef& test_case : tfmini::test::ReadSuite(argv[2])) {
      fmt::print("TIME {} {}\n", test_case.name, SecondsOf(test_case.attrs));
    }
    return 0;
  }
  long skip = 0;
  bool failed = false;
  std::string device = "auto";
  tfmini::test::OpCounts on_gpu;
  for (int i = 1; i < argc; ++i) {
    if (std::string_view(argv[i]) == "--start" && i + 1 < argc) {
      skip = std::stol(argv[++i]);
      continue;
    }
    if (std::string_view(argv[i]) == "--device" && i + 1 < argc) {
      device = argv[++i];
      // Without this, a missing card would pass for the error that some cases expect.
      tfmini::test::GraphBuilder graph;
      graph.Add("nothing", "NoOp");
      graph.Run({}, {}, {.device = device});
      continue;
    }
    for (const tfmini::NodeDef& test_case : tfmini::test::ReadSuite(argv[i])) {
      if (skip-- > 0) continue;
      fmt::print("RUN {}\n", test_case.name);
      std::fflush(stdout);
      std::string why = tfmini::test::CheckCase(test_case, device, device.starts_with("gpu") ? &on_gpu : nullptr);
      std::ranges::replace_if(
          why, [](char c) { return c < ' ' || c > '~'; }, '?');
      failed |= !why.empty();
      why.empty() ? fmt::print("PASS {}\n", test_case.name) : fmt::print("FAIL {}: {}\n", test_case.name, why);
    }
  }
  for (const auto& [op, cases] : on_gpu) fmt::print("GPU {} {}\n", op, cases);
  return failed ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
