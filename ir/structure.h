// The ops that give a graph its structure: values, branches and loops.
#pragma once

#include <span>

#include "ir/op.h"
#include "ir/op_info.h"

namespace tfmini {
namespace op {

// Stands for a fed tensor. Its attr "shape" is what the feed must fit.
inline constexpr OpId kFeed("_Feed");
inline constexpr OpId kConst("Const");
inline constexpr OpId kEnter("Enter");
inline constexpr OpId kExit("Exit");
inline constexpr OpId kIdentity("Identity");
inline constexpr OpId kLoopCond("LoopCond");
inline constexpr OpId kMerge("Merge");
inline constexpr OpId kNextIteration("NextIteration");
inline constexpr OpId kNoOp("NoOp");
inline constexpr OpId kPlaceholder("Placeholder");
inline constexpr OpId kPlaceholderV2("PlaceholderV2");
inline constexpr OpId kPlaceholderWithDefault("PlaceholderWithDefault");
inline constexpr OpId kRefMerge("RefMerge");
inline constexpr OpId kRefNextIteration("RefNextIteration");
inline constexpr OpId kSwitch("Switch");
inline constexpr OpId kSwitchN("_SwitchN");

}  // namespace op

std::span<const OpInfo> StructureRecords();
// For the ids above.
Op StructureOp(OpId id);

}  // namespace tfmini
