// Ops that join tensors along an axis, and those that take them apart.
#include <algorithm>

#include "core/threads.h"
#include "kernels/cpu/array/cell_copy.h"
#include "kernels/cpu/array/register.h"
#include "kernels/cpu/array/shape.h"
#include "kernels/cpu/array/strided_copy.h"
#include "registry/ops/array_spec.h"

namespace tfmini {
namespace {

// Output 0 gets `shape`. It and the first `count` inputs are read as matrices with one row for each index before
// `axis`, and each of its rows is the inputs' rows end to end.
void Join(KernelContext& context, int count, const Shape& shape, int axis) {
  const int64_t size = shape.num_elements();
  for (int i = 0; i < count; ++i) {
    if (context.input(i).size() == size) {
      context.SetOutput(0, ViewOf(context.TakeInput(i), shape));
      return;
    }
  }
  Tensor& output = context.Allocate(0, shape);
  const int64_t rows = DimProduct(shape, 0, axis);
  if (rows == 1) {
    int64_t offset = 0;
    for (int i = 0; i < count; ++i) {
      CopyRange(context.input(i), 0, output, offset, context.input(i).size());
      offset += context.input(i).size();
    }
    return;
  }
  constexpr int64_t kBlockBytes = 16384;  // The inputs take turns at a block of rows while it is in the cache.
  const int64_t element = ElementBytes(output);
  const int64_t row_bytes = size / rows * element;
  const int64_t block = std::max<int64_t>(kBlockBytes / row_bytes, 4);
  ParallelFor(rows, count + CellCost(row_bytes), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row += block) {
      char* target = BytesOf(output) + row * row_bytes;
      for (int i = 0; i < count; ++i) {
        const Tensor& input = context.input(i);
        const int64_t bytes = input.size() / rows * element;
        if (bytes == 0) continue;
        CopyPlane({output.dtype(), bytes}, BytesOf(input) + row * bytes, target, {},
                  {std::min(block, end - row), bytes, row_bytes});
        target += bytes;
      }
    }
  });
}

// The part of `input` that starts at `begin` on `axis` and has as many elements as `shape`.
Tensor Part(const Tensor& input, int axis, int64_t begin, const Shape& shape, Arena* arena) {
  const int64_t size = shape.num_elements();
  if (size == 0) return AllocateTensor(input.dtype(), shape);
  const int64_t rows = DimProduct(input.shape(), 0, axis);
  const int64_t offset = begin * DimProduct(input.shape(), axis + 1, input.rank());
  if (rows == 1 || size == input.size()) return ViewOf(input, shape, offset);
  Tensor part = AllocateTensor(input.dtype(), shape, arena);
  StridedCopy({rows, size / rows}, input, {offset, {input.size() / rows, 1}}, part, {0, {size / rows, 1}});
  return part;
}

// Sets each output to an equal share of `input` along `axis`. Single columns come from one transposition.
void OutputEqualParts(KernelContext& context, const Tensor& input, int axis, const Shape& shape) {
  const int count = context.num_outputs();
  const int64_t size = shape.num_elements();
  if (size == 0) {
    for (int i = 0; i < count; ++i) context.Allocate(i, shape);
  } else if (size == DimProduct(input.shape(), 0, axis)) {
    const Tensor columns = Transposed(ViewOf(input, {size, count}), {1, 0}, context.arena());
    for (int i = 0; i < count; ++i) context.SetOutput(i, ViewOf(columns, shape, i * size));
  } else {
    const int64_t share = input.dim(axis) / count;
    for (int i = 0; i < count; ++i) context.SetOutput(i, Part(input, axis, i * share, shape, context.arena()));
  }
}

void ConcatV2(KernelContext& context) {
  const int count = context.num_inputs() - 1;
  const auto shape_of = [&](int i) -> const Shape& { return context.input(i).shape(); };
  const ConcatSpec spec = ResolveConcat(count, shape_of, context.input(count));
  Join(context, count, spec.shape, spec.axis);
}

void ConcatOffset(KernelContext& context) {
  const int count = context.num_outputs();
  RequireRank(context.input(0), 0, "the axis");
  std::vector<Shape> shapes;
  for (int i = 0; i < count; ++i) {
    RequireRank(context.input(i + 1), 1, "each shape");
    shapes.push_back(ShapeFromTensor(context.input(i + 1), "each shape"));
  }
  const auto shape_of = [&](int i) -> const Shape& { return shapes[i]; };
  const int axis = NormalizeAxis(ResolveConcat(count, shape_of, context.input(0)).axis, shapes[0].rank());
  Shape offset = FilledShape(shapes[0].rank(), 0);
  for (int i = 0; i < count; ++i) {
    SetIntsOutput(context, i, offset);
    offset[axis] += shapes[i][axis];
  }
}

const Shape& CommonShape(const KernelContext& context) {
  if (context.num_inputs() == 0) Fail("there is nothing to stack");
  const Shape& first = context.input(0).shape();
  for (int i = 1; i < context.num_inputs(); ++i) {
    const Shape& shape = context.input(i).shape();
    if (shape != first) Fail("input {} has shape {}, but input 0 has {}", i, shape, first);
  }
  return first;
}

class Pack : public Kernel {
 public:
  explicit Pack(const NodeView& node) : axis_(node.attrs.Int("axis")) {}

  void Run(KernelContext& context) override {
    const Shape& shape = CommonShape(context);
    const int axis = NormalizeAxis(axis_, shape.rank() + 1);
    Join(context, context.num_inputs(), WithAxisInserted(shape, axis, context.num_inputs()), axis);
  }

 private:
  int64_t axis_;
};

void ParallelConcat(KernelContext& context) {
  Shape shape = CommonShape(context);
  if (shape.rank() == 0 || shape[0] != 1) Fail("each input must have a first dimension of 1, not shape {}", shape);
  shape[0] = context.num_inputs();
  Join(context, context.num_inputs(), shape, 0);
}

class Unpack : public Kernel {
 public:
  explicit Unpack(const NodeView& node) : axis_(node.attrs.Int("axis")) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const int axis = NormalizeAxis(axis_, input.rank());
    const int count = context.num_outputs();
    if (input.dim(axis) != count) Fail("axis {} of shape {} must have size {}", axis, input.shape(), count);
    OutputEqualParts(context, input, axis, WithAxisRemoved(input.shape(), axis));
  }

 private:
  int64_t axis_;
};

int EqualSplitAxis(const Tensor& axis, const Tensor& input, int count) {
  const int normal = NormalizeAxis(ScalarInt(axis, "the axis"), input.rank());
  if (count == 0 || input.dim(normal) % count != 0) {
    Fail("axis {} of shape {} does not split into {} equal parts", normal, input.shape(), count);
  }
  return normal;
}

void Split(KernelContext& context) {
  const Tensor& input = context.input(1);
  const int axis = EqualSplitAxis(context.input(0), input, context.num_outputs());
  Shape shape = input.shape();
  shape[axis] /= context.num_outputs();
  OutputEqualParts(context, input, axis, shape);
}

void SplitV(KernelContext& context) {
  const Tensor& input = context.input(0);
  const Tensor& sizes = context.input(1);
  const int axis = NormalizeAxis(ScalarInt(context.input(2), "the axis"), input.rank());
  RequireShape(sizes, {context.num_outputs()}, "size_splits");
  int unknown = -1;
  int64_t sum = 0;
  for (int i = 0; i < context.num_outputs(); ++i) {
    const int64_t size = IntAt(sizes, i);
    if (size == -1 && unknown < 0) {
      unknown = i;
      continue;
    }
    if (size < 0) Fail("size {} is {}, but only one size may be negative, and that must be -1", i, size);
    sum = CheckedAdd(sum, size);
  }
  const int64_t rest = input.dim(axis) - sum;
  if (rest < 0 || (rest > 0 && unknown < 0)) {
    Fail("the sizes add up to {}, which does not fit axis {} of shape {}", sum, axis, input.shape());
  }
  Shape shape = input.shape();
  int64_t begin = 0;
  for (int i = 0; i < context.num_outputs(); ++i) {
    shape[axis] = i == unknown ? rest : IntAt(sizes, i);
    context.SetOutput(i, Part(input, axis, begin, shape, context.arena()));
    begin += shape[axis];
  }
}

}  // namespace

void RegisterConcatKernels(KernelTable& kernels) {
  kernels.Add("ConcatV2", ConcatV2);
  kernels.Add("ConcatOffset", ConcatOffset);
  kernels.Add<Pack>("Pack");
  kernels.Add("ParallelConcat", ParallelConcat);
  kernels.Add<Unpack>("Unpack");
  kernels.Add("Split", Split);
  kernels.Add("SplitV", SplitV);
}

}  // namespace tfmini
