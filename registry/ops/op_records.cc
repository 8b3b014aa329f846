#include "registry/ops/op_records.h"

#include <algorithm>

#include "ir/structure.h"

namespace tfmini {
namespace {

const OpRecords& AllRecords() {
  // Never destroyed, since the host's static models may refer to it.
  static const OpRecords* const records = [] {
    auto ops = std::make_unique<OpRecords>();
    for (const OpInfo& info : StructureRecords()) ops->Add(info.name, info);
    ops->Add(
        "BatchFunction Case IdentityN If PartitionedCall StatefulPartitionedCall StatelessCase StatelessIf "
        "StatelessWhile TRTEngineOp While XlaCallModule XlaIf XlaOptimizationBarrier XlaWhile",
        {.traits = kInlined});
    for (const auto add : {AddArrayOps, AddContainerOps, AddDatasetOps, AddElementWiseOps, AddImageOps, AddIndexingOps,
                           AddInternalOps, AddMathOps, AddNetworkOps, AddSparseOps, AddStateOps, AddTextOps}) {
      add(*ops);
    }
    return ops.release();
  }();
  return *records;
}

}  // namespace

void OpRecords::Add(std::string_view names, OpInfo info) {
  while (!names.empty()) {
    info.name = names.substr(0, names.find(' '));
    if (!records_.emplace(info.name, info).second) Fail(ErrorCode::kInternal, "op {} has two records", info.name);
    names.remove_prefix(std::min(info.name.size() + 1, names.size()));
  }
}

const OpInfo* OpRecords::Find(std::string_view name) const {
  const auto found = records_.find(name);
  return found == records_.end() ? nullptr : &found->second;
}

Op OpOf(OpId id) {
  const OpInfo* info = AllRecords().Find(id.name);
  if (info == nullptr) Fail(ErrorCode::kInternal, "op {} has no record", id.name);
  return Op(*info);
}

Op OpNamed(std::string_view name) {
  const OpInfo* info = AllRecords().Find(name);
  return info != nullptr && !info->Has(kInternal) ? Op(*info) : Op(std::string(name), Op::Owner::kNobody);
}

}  // namespace tfmini
