// The built-in OpDefs: every op that one of the sampled TensorFlow releases registers, and a few of Addons.
// tools/op_table writes them to op_table.txt, sorted by name, one signature a line and the newest first:
//
//   NAME [@FIRST..LAST] | INPUT; ... | OUTPUT; ... | ATTR [@FIRST..LAST]; ... [| stateful]
//
// An op without a span is in every release, and an attr without one in every release that has the signature.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "registry/opdefs/op_def.h"

namespace tfmini {

inline constexpr std::array<std::string_view, 6> kReleases = {"1.1", "1.3", "1.5", "1.10", "1.14", "2.19"};

// Positions in kReleases, both included.
struct ReleaseSpan {
  int first = 0;
  int last = kReleases.size() - 1;
};

struct TableOp {
  OpDef def;
  ReleaseSpan releases;
  std::vector<ReleaseSpan> attr_releases;  // In the order of def.attrs.
};

// Parses the op's lines. Empty if there are none.
std::vector<TableOp> ReadTableOp(std::string_view op);

// Sorted, each name once.
std::vector<std::string_view> TableOpNames();

}  // namespace tfmini
