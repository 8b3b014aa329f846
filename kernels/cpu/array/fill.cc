// Ops that repeat values.
#include "core/cast.h"
#include "kernels/cpu/array/cell_copy.h"
#include "kernels/cpu/array/register.h"
#include "kernels/cpu/array/shape.h"
#include "kernels/cpu/array/strided_copy.h"

namespace tfmini {
namespace {

void Fill(KernelContext& context) {
  const Tensor& value = context.input(1);
  if (value.size() != 1 || value.rank() > 1) Fail("the value must be a scalar, but has shape {}", value.shape());
  context.SetOutput(0, Broadcasted(ViewOf(value, {}), ShapeFromTensor(context.input(0), "dims"), context.arena()));
}

void ZerosLike(KernelContext& context) { ZeroElements(context.AllocateOrReuse(0, context.input(0).shape(), {0})); }

class OnesLike : public Kernel {
 public:
  explicit OnesLike(const NodeView& node) : one_(CastTensor(Tensor::Scalar(int32_t{1}), node.output_types[0])) {}

  void Run(KernelContext& context) override {
    context.SetOutput(0, Broadcasted(one_, context.input(0).shape(), context.arena()));
  }

 private:
  Tensor one_;
};

// Zeros even without `init`, so that no answer depends on old memory.
void Empty(KernelContext& context) {
  RequireRank(context.input(0), 1, "the shape");
  ZeroElements(context.Allocate(0, ShapeFromTensor(context.input(0), "the shape")));
}

void BroadcastTo(KernelContext& context) {
  context.SetOutput(0, Broadcasted(context.input(0), ShapeFromTensor(context.input(1), "the shape"), context.arena()));
}

void Tile(KernelContext& context) {
  const Tensor& input = context.input(0);
  RequireShape(context.input(1), {input.rank()}, "multiples");
  const Shape input_strides = RowMajorStrides(input.shape());
  Shape shape;
  Shape extent;
  Shape strides;
  const auto add_axis = [&](int64_t count, int64_t stride) {
    if (count == 1) return;
    extent.push_back(count);
    strides.push_back(stride);
  };
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t multiple = IntAt(context.input(1), axis);
    if (multiple < 0) Fail("the multiple of axis {} is negative: {}", axis, multiple);
    shape.push_back(CheckedMul(multiple, input.dim(axis)));
    add_axis(multiple, 0);
    add_axis(input.dim(axis), input_strides[axis]);
  }
  if (shape == input.shape()) {
    context.SetOutput(0, context.TakeInput(0));
    return;
  }
  Tensor& output = context.Allocate(0, shape);
  if (output.size() > 0) StridedCopy(extent, input, {0, strides}, output, {0, RowMajorStrides(extent)});
}

class OneHot : public Kernel {
 public:
  explicit OneHot(const NodeView& node) : axis_(node.attrs.Int("axis")) {}

  void Run(KernelContext& context) override {
    const Tensor& indices = context.input(0);
    const Tensor& on = context.input(2);
    if (axis_ < -1 || axis_ > indices.rank()) Fail("axis {} is outside [-1, {}]", axis_, indices.rank());
    RequireRank(context.input(1), 0, "depth");
    RequireRank(on, 0, "on_value");
    RequireRank(context.input(3), 0, "off_value");
    const int64_t depth = IntAt(context.input(1), 0);
    if (depth < 0) Fail("depth is negative: {}", depth);
    const int axis = NormalizeAxis(axis_, indices.rank() + 1);
    Tensor& output = context.Allocate(0, WithAxisInserted(indices.shape(), axis, depth));
    FillElements(context.input(3), 0, output, 0, output.size());

    const Tensor wide = CastTensor(indices, DType::kInt64, context.arena());
    const int64_t* index = wide.data<int64_t>();
    const int64_t inner = DimProduct(indices.shape(), axis, indices.rank());
    const AnyCell cell = {on.dtype(), ElementBytes(on)};
    for (int64_t first = 0; first < indices.size(); first += inner) {
      for (int64_t i = 0; i < inner; ++i) {
        const int64_t hot = index[first + i];
        if (hot >= 0 && hot < depth)
          cell(BytesOf(on), BytesOf(output) + (first * depth + hot * inner + i) * cell.bytes);
      }
    }
  }

 private:
  int64_t axis_;
};

}  // namespace

void RegisterFillKernels(KernelTable& kernels) {
  constexpr TypeSet kNumbersAndBool = kNumberTypes + kHalfTypes + TypeList<bool>();
  constexpr TypeSet kTypesWithZero = kNumbersAndBool | kQuantizedTypes | TypeSet{DType::kString};
  kernels.Add("Fill", Fill);
  kernels.Add("ZerosLike", ZerosLike, {.types = kTypesWithZero});
  kernels.Add<OnesLike>("OnesLike", {.types = kNumbersAndBool});
  kernels.Add("Empty", Empty, {.types = kTypesWithZero, .type_attr = "dtype"});
  kernels.Add("BroadcastTo", BroadcastTo);
  kernels.Add("Tile", Tile);
  kernels.Add<OneHot>("OneHot");
}

}  // namespace tfmini
