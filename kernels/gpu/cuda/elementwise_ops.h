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

template <class Op>
struct NamedOp {
  std::string_view name;
  Op op;
  TypeSet types;
};

const std::vector<NamedOp<UnaryOp>>& UnaryOps();
const std::vector<NamedOp<BinaryOp>>& BinaryOps();

template <class Op>
std::optional<Op> FindOp(const std::vector<NamedOp<Op>>& ops, std::string_view name) {
  const auto found = std::ranges::find(ops, name, &NamedOp<Op>::name);
  return found == ops.end() ? std::nullopt : std::optional(found->op);
}

}  // namespace tfmini::gpu
