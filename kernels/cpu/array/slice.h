#pragma once

#include "registry/kernel.h"
#include "registry/ops/array_spec.h"

namespace tfmini {

// A kernel with the attrs of StridedSlice, whose inputs 1 to 3 are begin, end and strides.
class StridedSliceKernel : public Kernel {
 public:
  explicit StridedSliceKernel(const NodeView& node) : masks_(node.attrs) {}

 protected:
  SliceSpec Resolve(const KernelContext& context, const Shape& whole) const {
    return ResolveStridedSlice(whole, context.input(1), context.input(2), context.input(3), masks_);
  }

 private:
  SliceMasks masks_;
};

// Overwrites a slice of `target`. Throws Error, before any change, unless `value` broadcasts to the slice.
void AssignSlice(Tensor& target, const SliceSpec& spec, const Tensor& value, Arena* arena);

}  // namespace tfmini
