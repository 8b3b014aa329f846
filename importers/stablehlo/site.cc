#include "importers/stablehlo/site.h"

#include <algorithm>

namespace tfmini::stablehlo {

xla::Value Whole(xla::Builder& b, const Operand& x) {
  xla::Value whole = static_cast<const xla::Value&>(x);
  if (x.pending_shape) whole.ref = b.Add("BroadcastTo", {x.ref, *x.pending_shape});
  return whole;
}

xla::Values Site::Ins(int64_t first, int64_t last) const {
  xla::Values values;
  for (int64_t index = first; index < last; ++index) values.push_back(In(index));
  return values;
}

Sizes Site::ResultShape(int64_t operand) const {
  const Axes dims = Type().shape;
  const bool is_open = std::ranges::any_of(dims, [](int64_t dim) { return dim < 0; });
  Sizes sizes = is_open ? b.ElementsOf(In(operand), dims.size()) : Sizes(dims.size(), 0);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] >= 0) sizes[axis] = dims[axis];
  }
  return sizes;
}

Operand& Site::Give(Ref ref) {
  TensorType type = Type(std::ssize(results));
  return results.emplace_back(Operand{{ref, type.dtype, std::move(type.shape)}});
}

void Site::Give(const Refs& refs) {
  for (const Ref ref : refs) Give(ref);
}

Operand& Site::GiveElementWise(Ref ref) {
  Operand& result = Give(ref);
  const auto is_whole = [&](const Operand& x) { return !x.pending_shape && x.rank() == result.rank(); };
  if (std::ranges::any_of(operands, is_whole)) return result;
  for (const Operand& x : operands) {
    if (x.pending_shape) result.pending_shape = x.pending_shape;
    result.stored_rank = std::max(result.stored_rank, x.stored_rank);
  }
  return result;
}

}  // namespace tfmini::stablehlo
