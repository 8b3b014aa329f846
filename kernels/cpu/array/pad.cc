#include "kernels/cpu/array/pad.h"

#include <algorithm>

#include "core/function_ref.h"
#include "kernels/cpu/array/combine.h"
#include "kernels/cpu/array/register.h"
#include "kernels/cpu/array/shape.h"
#include "kernels/cpu/array/strided_copy.h"

namespace tfmini {
namespace {

// One margin of one axis. It spans the middle of the earlier axes and all of the later ones.
struct Border {
  int axis;
  bool is_before;
  Shape extent;
  StridedLayout layout;
};

// Sets output 0 to input 0 inside the margins. `fill` gets the borders, those of the last axis first.
void PadWith(KernelContext& context, const Margins& margins, FunctionRef<void(const Border&)> fill) {
  const Tensor& input = context.input(0);
  Shape shape = input.shape();
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = CheckedAdd(shape[axis], margins.Sum(axis));
  if (shape.num_elements() == input.size()) {
    context.SetOutput(0, ViewOf(context.TakeInput(0), shape));
    return;
  }
  Tensor& output = context.Allocate(0, shape);
  Border border = {0, true, input.shape(), {0, RowMajorStrides(shape)}};
  const Shape& strides = border.layout.strides;
  int64_t corner = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) corner += margins.before[axis] * strides[axis];
  StridedCopy(input.shape(), input, {0, RowMajorStrides(input.shape())}, output, {corner, strides});
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    corner -= margins.before[axis] * strides[axis];
    border.axis = axis;
    for (const bool is_before : {true, false}) {
      border.is_before = is_before;
      border.extent[axis] = is_before ? margins.before[axis] : margins.after[axis];
      border.layout.offset = corner + (is_before ? 0 : (shape[axis] - margins.after[axis]) * strides[axis]);
      if (border.extent[axis] > 0) fill(border);
    }
    border.extent[axis] = shape[axis];
  }
}

void PadV2(KernelContext& context) {
  const int rank = context.input(0).rank();
  const Tensor& value = context.input(2);
  RequireRank(value, 0, "constant_values");
  PadWith(context, Margins(context.input(1), rank, "paddings"), [&](const Border& border) {
    StridedCopy(border.extent, value, {0, FilledShape(rank, 0)}, context.output(0), border.layout);
  });
}

class MirrorKernel : public Kernel {
 public:
  explicit MirrorKernel(const NodeView& node) : skip_(node.attrs.Choice("mode", {"SYMMETRIC", "REFLECT"})) {}

 protected:
  void CheckMargins(const Margins& margins, int axis, int64_t dim) const {
    if (std::max(margins.before[axis], margins.after[axis]) > dim - skip_) {
      Fail("paddings {} and {} are too large to mirror axis {}, which has size {}", margins.before[axis],
           margins.after[axis], axis, dim);
    }
  }

  int64_t skip_;  // 1 if the element at the edge is not repeated.
};

class MirrorPad : public MirrorKernel {
 public:
  using MirrorKernel::MirrorKernel;

  void Run(KernelContext& context) override {
    const Shape& shape = context.input(0).shape();
    const Margins margins(context.input(1), shape.rank(), "paddings");
    for (int axis = 0; axis < shape.rank(); ++axis) CheckMargins(margins, axis, shape[axis]);
    PadWith(context, margins, [&](const Border& border) {
      StridedLayout mirrored = border.layout;
      int64_t& stride = mirrored.strides[border.axis];
      mirrored.offset += stride * (border.is_before ? 2 * border.extent[border.axis] - 1 + skip_ : -1 - skip_);
      stride = -stride;
      StridedCopy(border.extent, context.output(0), mirrored, context.output(0), border.layout);
    });
  }
};

class MirrorPadGrad : public MirrorKernel {
 public:
  using MirrorKernel::MirrorKernel;

  void Run(KernelContext& context) override {
    Tensor value = context.TakeInput(0);
    const Margins margins(context.input(1), value.rank(), "paddings");
    for (int axis = 0; axis < value.rank(); ++axis) {
      CheckMargins(margins, axis, value.dim(axis) - margins.Sum(axis));
      if (margins.Sum(axis) > 0) value = Folded(value, axis, margins.before[axis], margins.after[axis], context);
    }
    context.SetOutput(0, std::move(value));
  }

 private:
  // Cuts off the margins of one axis, and adds them to the elements that they mirror.
  Tensor Folded(const Tensor& padded, int axis, int64_t before, int64_t after, const KernelContext& context) const {
    Shape shape = padded.shape();
    const int64_t dim = shape[axis] -= before + after;
    Tensor folded = context.Scratch(padded.dtype(), shape);
    if (folded.size() == 0) return folded;
    const int64_t inner = DimProduct(shape, axis + 1, shape.rank());
    const Combiner add(Combine::kAdd, padded, folded);
    for (int64_t row = 0, rows = DimProduct(shape, 0, axis); row < rows; ++row) {
      const int64_t from = row * padded.dim(axis) + before;
      const int64_t to = row * dim;
      CopyElements(padded, from * inner, folded, to * inner, dim * inner);
      for (int64_t i = 0; i < before; ++i) add((from - 1 - i) * inner, (to + skip_ + i) * inner, inner);
      for (int64_t i = 0; i < after; ++i) add((from + dim + i) * inner, (to + dim - 1 - skip_ - i) * inner, inner);
    }
    return folded;
  }
};

}  // namespace

Margins::Margins(const Tensor& matrix, int count, std::string_view what) {
  RequireShape(matrix, {count, 2}, what);
  for (int i = 0; i < count; ++i) {
    before.push_back(IntAt(matrix, 2 * i));
    after.push_back(IntAt(matrix, 2 * i + 1));
    if (before[i] < 0 || after[i] < 0) Fail("row {} of {} is negative: {} and {}", i, what, before[i], after[i]);
  }
}

void RegisterPadKernels(KernelTable& kernels) {
  kernels.Add("PadV2", PadV2);
  kernels.Add<MirrorPad>("MirrorPad");
  kernels.Add<MirrorPadGrad>("MirrorPadGrad", {.types = kNumberTypes + kHalfTypes});
}

}  // namespace tfmini
