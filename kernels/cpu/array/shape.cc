// Ops that read a tensor's shape, or give it another without moving its elements.
#include "kernels/cpu/array/shape.h"

#include "kernels/cpu/array/register.h"

namespace tfmini {
namespace {

void ShapeN(KernelContext& context) {
  for (int i = 0; i < context.num_inputs(); ++i) SetIntsOutput(context, i, context.input(i).shape());
}

void Size(KernelContext& context) { SetIntOutput(context, 0, context.input(0).size()); }

void Rank(KernelContext& context) { SetIntOutput(context, 0, context.input(0).rank()); }

void Forward(KernelContext& context) { context.SetOutput(0, context.TakeInput(0)); }

void ForwardAs(KernelContext& context, const Shape& shape) {
  context.SetOutput(0, ViewOf(context.TakeInput(0), shape));
}

int64_t ProductOfPositive(const Shape& shape) {
  int64_t product = 1;
  for (const int64_t dim : shape) product = dim > 0 ? CheckedMul(product, dim) : product;
  return product;
}

void Reshape(KernelContext& context) {
  const Tensor& input = context.input(0);
  const Shape wanted = ShapeFromTensor(context.input(1), "the shape");
  Shape shape = wanted;
  int64_t* unknown = nullptr;
  bool has_zero = false;
  for (int64_t& dim : shape) {
    if (dim < -1) Fail("the shape has a dimension of {}", dim);
    if (dim == -1 && unknown != nullptr) Fail("shape {} has more than one dimension of -1", wanted);
    if (dim == -1) unknown = &dim;
    has_zero |= dim == 0;
  }
  // Zeros on both sides cancel, so that the unknown dimension of an empty tensor can be told.
  if (unknown != nullptr) {
    *unknown = (has_zero ? ProductOfPositive(input.shape()) : input.size()) / ProductOfPositive(wanted);
  }
  if (shape.num_elements() != input.size()) {
    Fail("cannot reshape {}, which has {} elements, to {}", input.shape(), input.size(), wanted);
  }
  ForwardAs(context, shape);
}

void ExpandDims(KernelContext& context) {
  const Shape& shape = context.input(0).shape();
  const int axis = NormalizeAxis(ScalarInt(context.input(1), "the axis"), shape.rank() + 1);
  ForwardAs(context, WithAxisInserted(shape, axis, 1));
}

class Squeeze : public Kernel {
 public:
  explicit Squeeze(const NodeView& node) : axes_(node.attrs.Ints("squeeze_dims")) {}

  void Run(KernelContext& context) override {
    const Shape& input = context.input(0).shape();
    Shape dropped = FilledShape(input.rank(), axes_.empty() ? 1 : 0);
    for (const int64_t given : axes_) {
      const int axis = NormalizeAxis(given, input.rank());
      if (input[axis] != 1) Fail("cannot squeeze axis {} of shape {}, since its size is not 1", axis, input);
      dropped[axis] = 1;
    }
    Shape shape;
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (dropped[axis] == 0 || input[axis] != 1) shape.push_back(input[axis]);
    }
    ForwardAs(context, shape);
  }

 private:
  std::vector<int64_t> axes_;
};

class EnsureShape : public Kernel {
 public:
  explicit EnsureShape(const NodeView& node) : expected_(node.attrs.GetShape("shape")) {}

  void Run(KernelContext& context) override {
    const Shape& shape = context.input(0).shape();
    if (!AreCompatible(expected_, shape)) Fail("expected shape {}, found {}", ToString(expected_), shape);
    Forward(context);
  }

 private:
  PartialShape expected_;
};

void Bitcast(KernelContext& context) {
  const DType from = context.input(0).dtype();
  const DType to = context.output_type(0);
  const auto from_bytes = static_cast<int64_t>(DTypeSize(from));
  const auto to_bytes = static_cast<int64_t>(DTypeSize(to));
  if (to_bytes == 0 || to == DType::kBool) Fail("cannot read {} as {}", from, to);
  Shape shape = context.input(0).shape();
  if (from_bytes > to_bytes) shape.push_back(from_bytes / to_bytes);
  if (from_bytes < to_bytes) {
    if (shape.rank() == 0 || shape[shape.rank() - 1] != to_bytes / from_bytes) {
      Fail("to read {} as {}, the last dimension must be {}, but the shape is {}", from, to, to_bytes / from_bytes,
           shape);
    }
    shape = SubShape(shape, 0, shape.rank() - 1);
  }
  context.SetOutput(0, Reinterpreted(context.TakeInput(0), to, shape));
}

}  // namespace

void SetIntsOutput(KernelContext& context, int output, const Shape& values) {
  Tensor& vector = context.Allocate(output, {values.rank()});
  for (int i = 0; i < values.rank(); ++i) SetIntAt(vector, i, values[i]);
}

void SetIntOutput(KernelContext& context, int output, int64_t value) {
  SetIntAt(context.Allocate(output, {}), 0, value);
}

void RequireShape(const Tensor& tensor, const Shape& shape, std::string_view what) {
  if (tensor.shape() != shape) Fail("{} must have shape {}, not {}", what, shape, tensor.shape());
}

void RegisterShapeKernels(KernelTable& kernels) {
  kernels.Add("Shape", ShapeN);
  kernels.Add("ShapeN", ShapeN);
  kernels.Add("Size", Size);
  kernels.Add("Rank", Rank);
  kernels.Add("Reshape", Reshape);
  kernels.Add("ExpandDims", ExpandDims);
  kernels.Add<Squeeze>("Squeeze");
  kernels.Add<EnsureShape>("EnsureShape");
  kernels.Add("Bitcast", Bitcast);
  // No kernel writes to a tensor that is shared, so a copy cannot be told from the original.
  kernels.Add("DeepCopy", Forward);
  kernels.Add("GuaranteeConst", Forward);
}

}  // namespace tfmini
