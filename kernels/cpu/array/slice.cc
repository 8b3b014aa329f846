#include "kernels/cpu/array/slice.h"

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

void OutputSlice(KernelContext& context, const SliceSpec& spec) {
  const Tensor& input = context.input(0);
  const StridedLayout layout = LayoutOf(spec, input.shape());
  if (spec.IsContiguous(input.shape()) && spec.shape.num_elements() > 0) {
    context.SetOutput(0, ViewOf(context.TakeInput(0), spec.shape, layout.offset));
  } else {
    StridedCopy(spec.extent, input, layout, context.Allocate(0, spec.shape), {0, RowMajorStrides(spec.extent)});
  }
}

void Slice(KernelContext& context) {
  OutputSlice(context, ResolveSlice(context.input(0).shape(), context.input(1), context.input(2)));
}

class StridedSlice : public StridedSliceKernel {
 public:
  using StridedSliceKernel::StridedSliceKernel;

  void Run(KernelContext& context) override { OutputSlice(context, Resolve(context, context.input(0).shape())); }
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
