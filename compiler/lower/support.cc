#include "compiler/lower/support.h"

#include <algorithm>

#include "registry/adapt/adapt.h"
#include "registry/adapt/references.h"
#include "registry/ops/op_records.h"

namespace tfmini {

bool IsSupportedOp(std::string_view op, const KernelTable& kernels) {
  const auto runs = [&kernels](std::string_view name) {
    const Op canonical = OpNamed(name);
    return canonical->Has(kStructural | kInlined) || !kernels.Find(canonical).empty() ||
           !kernels.Find(Op(std::string(name), Op::Owner::kPlugin)).empty();
  };
  const std::vector<std::string_view> targets = AdaptsTo(op);
  return runs(op) || runs(ReferenceOpBecomes(op)) || (!targets.empty() && std::ranges::all_of(targets, runs));
}

}  // namespace tfmini
