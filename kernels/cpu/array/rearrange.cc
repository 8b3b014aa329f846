// Ops that put a tensor's elements in another order.
#include "kernels/cpu/array/cell_copy.h"
#include "kernels/cpu/array/register.h"
#include "kernels/cpu/array/shape.h"
#include "kernels/cpu/array/strided_copy.h"

namespace tfmini {
namespace {

// The axes that a vector names, none of them negative. Throws Error if one occurs twice.
Shape DistinctAxes(const Tensor& given, int rank, std::string_view what) {
  RequireRank(given, 1, what);
  Shape axes = ShapeFromTensor(given, what);
  Shape seen = FilledShape(rank, 0);
  for (int64_t& axis : axes) {
    axis = NormalizeAxis(axis, rank);
    if (seen[axis]++ > 0) Fail("{} names axis {} twice", what, axis);
  }
  return axes;
}

void Transpose(KernelContext& context) {
  const Tensor& input = context.input(0);
  RequireShape(context.input(1), {input.rank()}, "the permutation");
  const Shape permutation = DistinctAxes(context.input(1), input.rank(), "the permutation");
  context.SetOutput(0, Transposed(input, permutation, context.arena()));
}

void ConjugateTranspose(KernelContext& context) {
  Transpose(context);
  if (!IsComplex(context.output_type(0))) return;
  Tensor& output = context.SetOutput(0, Writable(std::move(context.output(0)), context.arena()));
  Dispatch(kComplexTypes, output.dtype(), [&]<class T>() {
    for (T& value : std::span(output.data<T>(), output.size())) value = std::conj(value);
  });
}

void ReverseV2(KernelContext& context) {
  const Tensor& input = context.input(0);
  // TensorFlow does not look at the axes of a scalar or of an empty tensor.
  if (input.rank() == 0 || input.size() == 0) {
    context.SetOutput(0, context.TakeInput(0));
    return;
  }
  const StridedLayout forward = {0, RowMajorStrides(input.shape())};
  StridedLayout reversed = forward;
  for (const int64_t axis : DistinctAxes(context.input(1), input.rank(), "the list of axes")) {
    reversed.offset += (input.dim(axis) - 1) * forward.strides[axis];
    reversed.strides[axis] = -forward.strides[axis];
  }
  StridedCopy(input.shape(), input, reversed, context.Allocate(0, input.shape()), forward);
}

class ReverseSequence : public Kernel {
 public:
  explicit ReverseSequence(const NodeView& node)
      : batch_axis_(node.attrs.Int("batch_dim")), time_axis_(node.attrs.Int("seq_dim")) {
    if (batch_axis_ < 0 || time_axis_ < 0 || batch_axis_ == time_axis_) {
      Fail("batch_dim {} and seq_dim {} must differ and not be negative", batch_axis_, time_axis_);
    }
  }

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const int64_t batch = input.dim(NormalizeAxis(batch_axis_, input.rank(), "batch_dim"));
    const int64_t steps = input.dim(NormalizeAxis(time_axis_, input.rank(), "seq_dim"));
    RequireShape(context.input(1), {batch}, "seq_lengths");
    Tensor& output = context.Allocate(0, input.shape());
    const Shape strides = RowMajorStrides(input.shape());
    const int64_t step = strides[time_axis_];
    Shape backward = strides;
    backward[time_axis_] = -step;
    Shape extent = input.shape();
    extent[batch_axis_] = 1;
    for (int64_t i = 0; i < batch; ++i) {
      const int64_t length = IntAt(context.input(1), i);
      if (length < 0 || length > steps) Fail("sequence length {} is {}, outside [0, {}]", i, length, steps);
      const int64_t first = i * strides[batch_axis_];
      extent[time_axis_] = length;
      StridedCopy(extent, input, {first + (length - 1) * step, backward}, output, {first, strides});
      extent[time_axis_] = steps - length;
      const StridedLayout tail = {first + length * step, strides};
      StridedCopy(extent, input, tail, output, tail);
    }
  }

 private:
  int64_t batch_axis_;
  int64_t time_axis_;
};

// `shift` lies inside the axis, and the tensor is not empty.
Tensor Rolled(const Tensor& input, int axis, int64_t shift, Arena* arena) {
  const int64_t rows = DimProduct(input.shape(), 0, axis);
  const int64_t width = input.size() / rows;
  const int64_t moved = width / input.dim(axis) * shift;
  const Shape strides = {width, 1};
  Tensor output = AllocateTensor(input.dtype(), input.shape(), arena);
  StridedCopy({rows, width - moved}, input, {0, strides}, output, {moved, strides});
  StridedCopy({rows, moved}, input, {width - moved, strides}, output, {0, strides});
  return output;
}

void Roll(KernelContext& context) {
  const Tensor& shifts = context.input(1);
  const Tensor& axes = context.input(2);
  RequireMinRank(context.input(0), 1, "the input");
  if (shifts.rank() > 1) Fail("shift must be a scalar or a vector, but has shape {}", shifts.shape());
  RequireShape(axes, shifts.shape(), "axis");
  Tensor value = context.TakeInput(0);
  Shape total = FilledShape(value.rank(), 0);
  for (int64_t i = 0; i < axes.size(); ++i) {
    const int axis = NormalizeAxis(IntAt(axes, i), value.rank());
    const int64_t dim = value.dim(axis);
    if (value.size() > 0) total[axis] = (total[axis] + IntAt(shifts, i) % dim + dim) % dim;
  }
  for (int axis = 0; axis < total.rank(); ++axis) {
    if (total[axis] != 0) value = Rolled(value, axis, total[axis], context.arena());
  }
  context.SetOutput(0, std::move(value));
}

}  // namespace

void RegisterRearrangeKernels(KernelTable& kernels) {
  kernels.Add("Transpose", Transpose);
  kernels.Add("ConjugateTranspose", ConjugateTranspose);
  kernels.Add("ReverseV2", ReverseV2);
  kernels.Add<ReverseSequence>("ReverseSequence");
  kernels.Add("Roll", Roll);
}

}  // namespace tfmini
