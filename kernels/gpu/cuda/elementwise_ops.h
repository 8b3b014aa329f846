// The ops that the element-wise device code serves, by name.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "core/types.h"
#include "kernels/gpu/cuda/binary.h"
#include "kernels/gpu/cuda/unary.h"

namespace tfmini::gpu {

template <class Code>
struct NamedOp {
  std::string_view name;
  Code op;
  TypeSet types;
};

const std::vector<NamedOp<UnaryOp>>& UnaryOps();
const std::vector<NamedOp<BinaryOp>>& BinaryOps();

template <class Code>
std::optional<Code> FindOp(const std::vector<NamedOp<Code>>& ops, std::string_view name) {
  const auto found = std::ranges::find(ops, name, &NamedOp<Code>::name);
  return found == ops.end() ? std::nullopt : std::optional(found->op);
}

}  // namespace tfmini::gpu
