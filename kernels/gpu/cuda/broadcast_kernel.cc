#include "kernels/gpu/cuda/broadcast_kernel.h"

#include <algorithm>

namespace tfmini::gpu {
namespace {

// Merges the axes along which every operand runs on evenly. Nothing if too many remain.
std::optional<BroadcastLayout> LayoutOf(const Shape& shape, std::initializer_list<const Shape*> operands) {
  BroadcastLayout layout{.count = static_cast<uint32_t>(shape.num_elements()), .rank = 0, .dims = {1}, .strides = {}};
  uint32_t inside[] = {1, 1, 1};
  for (int back = 1; back <= shape.rank(); ++back) {
    const auto dim = static_cast<uint32_t>(shape[shape.rank() - back]);
    if (dim == 1) continue;
    uint32_t strides[BroadcastLayout::kMostOperands] = {};
    bool continues = layout.rank > 0;
    for (size_t k = 0; k < operands.size(); ++k) {
      const Shape& operand = *operands.begin()[k];
      if (back <= operand.rank() && operand[operand.rank() - back] != 1) {
        strides[k] = inside[k];
        inside[k] *= dim;
      }
      continues = continues && strides[k] == layout.strides[k][layout.rank - 1] * layout.dims[layout.rank - 1];
    }
    if (continues) {
      layout.dims[layout.rank - 1] *= dim;
      continue;
    }
    if (layout.rank == BroadcastLayout::kMostAxes) return std::nullopt;
    for (size_t k = 0; k < operands.size(); ++k) layout.strides[k][layout.rank] = strides[k];
    layout.dims[layout.rank++] = dim;
  }
  layout.rank = std::max(layout.rank, 1);
  return layout;
}

}  // namespace

bool BroadcastKernel::PlanLayout(std::initializer_list<const Shape*> operands) {
  const std::optional<BroadcastLayout> layout = LayoutOf(shape_, operands);
  if (layout) layout_ = *layout;
  return layout.has_value();
}

bool BroadcastKernel::PlanPair(const KernelContext& context) {
  const Shape& a = context.input(0).shape();
  const Shape& b = context.input(1).shape();
  if (!CanBroadcast(a, b)) return false;
  shape_ = BroadcastShapes(a, b);
  return PlanLayout({&a, &b});
}

}  // namespace tfmini::gpu
