// The ops that the element-wise device code serves.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "core/types.h"
#include "ir/op.h"
#include "kernels/gpu/cuda/binary.h"
#include "kernels/gpu/cuda/unary.h"

namespace tfmini::gpu {

template <class Code>
struct NamedOp {
  OpId id;
  Code op;
  TypeSet types;
};

const std::vector<NamedOp<UnaryOp>>& UnaryOps();
const std::vector<NamedOp<BinaryOp>>& BinaryOps();

template <class Code>
std::optional<Code> FindOp(const std::vector<NamedOp<Code>>& ops, const Op& op) {
  const auto found = std::ranges::find_if(ops, [&op](const NamedOp<Code>& named) { return op == named.id; });
  return found == ops.end() ? std::nullopt : std::optional(found->op);
}

}  // namespace tfmini::gpu
