#include "registry/ops/file_roles.h"

#include <algorithm>

namespace tfmini {

bool HasRole(std::string_view op, FileRole role) {
  using Names = std::initializer_list<std::string_view>;
  const auto is_among = [op](Names names) { return std::ranges::count(names, op) != 0; };
  const auto is_like = [op](Names parts) {
    return std::ranges::any_of(parts, [op](std::string_view part) { return op.find(part) != std::string_view::npos; });
  };
  switch (role) {
    case FileRole::kVariable:
      return is_among({"Variable", "VariableV2", "VarHandleOp"});
    case FileRole::kAssignment:
      return is_among({"Assign", "AssignVariableOp"});
    case FileRole::kRestore:
      return op.starts_with("Restore");
    case FileRole::kEntersLoop:
      return is_among({"Enter", "RefEnter"});
    case FileRole::kLeavesLoop:
      return is_among({"Exit", "RefExit"});
    case FileRole::kBranches:
      return is_among({"Switch", "RefSwitch", "_SwitchN"});
    case FileRole::kSupplier:
      return op.starts_with("QueueDequeue") || is_among({"IteratorGetNext", "IteratorGetNextSync", "Unstage"});
    case FileRole::kFillsSupplier:
      return op.starts_with("QueueEnqueue") || is_among({"MakeIterator", "Stage"});
    case FileRole::kLayer:
      return is_like({"MatMul", "Conv", "Einsum", "RNN", "LSTM", "GRU"});
    case FileRole::kAddition:
      return is_among({"Add", "AddV2"});
    case FileRole::kScalarSummary:
      return op == "ScalarSummary";
    case FileRole::kStatistic:
      return is_among({"ScalarSummary", "Mean", "Max", "Min", "Sub", "Square", "Sqrt"});
    case FileRole::kHousekeeping:
      return is_like(
          {"Apply", "Save", "Restore", "Summary", "ShardedFilename", "Initialized", "QueueSize", "ToStringHandle"});
    case FileRole::kByProduct:
      return is_among({"Const", "Exit", "Switch", "Enter", "NextIteration", "Assign", "AssignAdd", "AssignSub",
                       "TensorArraySizeV3", "Range"});
    case FileRole::kOneResult:
      return op == "Merge" || op.starts_with("FusedBatchNorm");
  }
  return false;
}

}  // namespace tfmini
