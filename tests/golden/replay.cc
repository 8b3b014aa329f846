// tfmini-replay [--start N] [--device NAME] SUITE...: runs suites of cases, with a line before and after each.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "tests/support/golden.h"
#include "tests/support/graph_builder.h"

int main(int argc, char** argv) try {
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
