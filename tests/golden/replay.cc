// tfmini-replay [--start N] SUITE...: runs suites of cases, with a line before and after each.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "tests/support/golden.h"

int main(int argc, char** argv) try {
  long skip = 0;
  bool failed = false;
  for (int i = 1; i < argc; ++i) {
    if (std::string_view(argv[i]) == "--start" && i + 1 < argc) {
      skip = std::stol(argv[++i]);
      continue;
    }
    for (const tfmini::NodeDef& test_case : tfmini::test::ReadSuite(argv[i])) {
      if (skip-- > 0) continue;
      fmt::print("RUN {}\n", test_case.name);
      std::fflush(stdout);
      std::string why = tfmini::test::CheckCase(test_case);
      std::ranges::replace_if(
          why, [](char c) { return c < ' ' || c > '~'; }, '?');
      failed |= !why.empty();
      why.empty() ? fmt::print("PASS {}\n", test_case.name) : fmt::print("FAIL {}: {}\n", test_case.name, why);
    }
  }
  return failed ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
