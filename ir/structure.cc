#include "ir/structure.h"

#include <algorithm>

#include "ir/rule_context.h"

namespace tfmini {
namespace {

void Declared(RuleContext& context) { context.Set(0, DimsOf(context.attrs.GetShape("shape"))); }

void FedOrDefault(RuleContext& context) {
  context.Set(0, Either(DimsOf(context.attrs.GetShape("shape")), context.ShapeOf(0)));
}

constexpr OpInfo Record(OpId id, void (*rule)(RuleContext&), uint32_t traits, std::string_view axes = {}) {
  return {.rule = rule, .traits = traits, .axes = axes, .name = id.name};
}

// Inference itself sees to constants and merges.
constexpr OpInfo kRecords[] = {
    Record(op::kConst, nullptr, kStructural),
    Record(op::kIdentity, Forward, kStructural | kAlias | kView, "x"),
    Record(op::kNoOp, nullptr, kStructural),
    Record(op::kFeed, Declared, kStructural | kInternal),
    Record(op::kPlaceholder, nullptr, kStructural | kPlaceholder),
    Record(op::kPlaceholderV2, nullptr, kStructural | kPlaceholder),
    Record(op::kPlaceholderWithDefault, FedOrDefault, kStructural | kPlaceholder | kAlias),
    Record(op::kSwitch, Forward, kStructural | kView),
    Record(op::kSwitchN, Forward, kStructural | kView),
    Record(op::kMerge, nullptr, kStructural),
    Record(op::kEnter, Forward, kStructural | kAlias | kView),
    Record(op::kLoopCond, Forward, kStructural | kAlias),
    Record(op::kNextIteration, Forward, kStructural | kAlias | kView),
    Record(op::kExit, Forward, kStructural | kView),
    // These close a loop until adaptation has replaced them.
    Record(op::kRefMerge, nullptr, 0),
    Record(op::kRefNextIteration, nullptr, 0),
};

}  // namespace

std::span<const OpInfo> StructureRecords() { return kRecords; }

Op StructureOp(OpId id) { return Op(*std::ranges::find(kRecords, id.name, &OpInfo::name)); }

}  // namespace tfmini
