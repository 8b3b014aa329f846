#include "kernels/cpu/array/slice.h"

#include <algorithm>

#include "kernels/cpu/array/cell_copy.h"
#include "kernels/cpu/array/register.h"
#include "kernels/cpu/array/shape.h"
#include "kernels/cpu/array/strided_copy.h"

namespace tfmini {
namespace {

StridedLayout LayoutOf(const SliceSpec& spec, const Shape& whole) {
  StridedLayout layout = {0, RowMajorStrides(whole)};
  for (int axis = 0; axis < whole.rank(); ++axis) {
    layout.offset += spec.begin[axis] * layout.strides[axis];
    layout.strides[axis] *= spec.step[axis];
  }
  return layout;
}

Tensor Sliced(const Tensor& input, const SliceSpec& spec, Arena* arena) {
  const StridedLayout layout = LayoutOf(spec, input.shape());
  if (spec.IsContiguous(input.shape()) && spec.shape.num_elements() > 0) {
    return ViewOf(input, spec.shape, layout.offset);
  }
  Tensor slice = AllocateTensor(input.dtype(), spec.shape, arena);
  StridedCopy(spec.extent, input, layout, slice, {0, RowMajorStrides(spec.extent)});
  return slice;
}

void Slice(KernelContext& context) {
  const Tensor& input = context.input(0);
  context.SetOutput(0, Sliced(input, ResolveSlice(input.shape(), context.input(1), context.input(2)), context.arena()));
}

class StridedSlice : public StridedSliceKernel {
 public:
  explicit StridedSlice(const NodeView& node) : StridedSliceKernel(node), index_(ConstantIndex(node)) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    if (index_ >= 0 && input.rank() == 1 && index_ < input.size()) {
      context.SetOutput(0, ViewOf(context.TakeInput(0), {}, index_));
    } else {
      context.SetOutput(0, Sliced(input, Resolve(context, input.shape()), context.arena()));
    }
  }

 private:
  // The i of x[i], which is how graphs read a dimension from a shape. Negative for any other slice.
  static int64_t ConstantIndex(const NodeView& node) {
    const SliceMasks masks(node.attrs);
    const auto is_single = [](const Tensor* bound) { return bound != nullptr && bound->shape() == Shape{1}; };
    const bool is_index = masks.shrink_axis == 1 && (masks.ellipsis | masks.new_axis) == 0 &&
                          std::all_of(node.constants.begin() + 1, node.constants.end(), is_single);
    return is_index && IntAt(*node.constants[3], 0) > 0 ? IntAt(*node.constants[1], 0) : -1;
  }

  int64_t index_;
};

class StridedSliceGrad : public StridedSliceKernel {
 public:
  using StridedSliceKernel::StridedSliceKernel;

  void Run(KernelContext& context) override {
    RequireRank(context.input(0), 1, "the shape");
    Tensor& output = context.Allocate(0, ShapeFromTensor(context.input(0), "the shape"));
    const SliceSpec spec = Resolve(context, output.shape());
    RequireShape(context.input(4), spec.shape, "dy");
    ZeroElements(output);
    AssignSlice(output, spec, context.input(4), context.arena());
  }
};

class TensorStridedSliceUpdate : public StridedSliceKernel {
 public:
  using StridedSliceKernel::StridedSliceKernel;

  void Run(KernelContext& context) override {
    Tensor& output = context.SetOutput(0, Writable(context.TakeInput(0), context.arena()));
    AssignSlice(output, Resolve(context, output.shape()), context.input(4), context.arena());
  }
};

}  // namespace

void AssignSlice(Tensor& target, const SliceSpec& spec, const Tensor& value, Arena* arena) {
  // As in NumPy, the value may have more axes than the slice if they have size 1.
  Shape shape = spec.shape;
  while (shape.rank() < value.rank()) shape = WithAxisInserted(shape, 0, 1);
  StridedCopy(spec.extent, Broadcasted(value, shape, arena), {0, RowMajorStrides(spec.extent)}, target,
              LayoutOf(spec, target.shape()));
}

void RegisterSliceKernels(KernelTable& kernels) {
  kernels.Add("Slice", Slice);
  kernels.Add<StridedSlice>("StridedSlice");
  kernels.Add<StridedSliceGrad>("StridedSliceGrad");
  kernels.Add<TensorStridedSliceUpdate>("TensorStridedSliceUpdate");
}

}  // namespace tfmini
