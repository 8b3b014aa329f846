// Ops that move blocks of space into the channels or the batch, and back.
#include <algorithm>

#include "core/threads.h"
#include "kernels/cpu/array/cell_copy.h"
#include "kernels/cpu/array/pad.h"
#include "kernels/cpu/array/register.h"
#include "kernels/cpu/array/strided_copy.h"

namespace tfmini {
namespace {

class DepthKernel : public Kernel {
 public:
  explicit DepthKernel(const NodeView& node) : block_(node.attrs.Int("block_size")) {
    node.attrs.Choice("data_format", {"NHWC"});
    if (block_ < 2) Fail("block_size must be 2 or more, not {}", block_);
    area_ = CheckedMul(block_, block_);
  }

 protected:
  // Both directions swap the middle axes of the input, seen as [rows, first, second, rest].
  static void SwapInto(KernelContext& context, const Shape& seen, const Shape& shape) {
    context.SetOutput(0, ViewOf(Transposed(ViewOf(context.input(0), seen), {0, 2, 1, 3}, context.arena()), shape));
  }

  int64_t block_;
  int64_t area_ = 0;
};

class DepthToSpace : public DepthKernel {
 public:
  using DepthKernel::DepthKernel;

  void Run(KernelContext& context) override {
    RequireRank(context.input(0), 4, "the input");
    const Shape& in = context.input(0).shape();
    if (in[3] % area_ != 0) Fail("the depth of shape {} is no multiple of block_size {} squared", in, block_);
    SwapInto(context, {in[0] * in[1], in[2], block_, in[3] / block_},
             {in[0], CheckedMul(in[1], block_), CheckedMul(in[2], block_), in[3] / area_});
  }
};

class SpaceToDepth : public DepthKernel {
 public:
  using DepthKernel::DepthKernel;

  void Run(KernelContext& context) override {
    RequireRank(context.input(0), 4, "the input");
    const Shape& in = context.input(0).shape();
    if (in[1] % block_ != 0 || in[2] % block_ != 0) {
      Fail("the height and width of shape {} are not multiples of block_size {}", in, block_);
    }
    const Shape shape = {in[0], in[1] / block_, in[2] / block_, CheckedMul(in[3], area_)};
    SwapInto(context, {in[0] * shape[1], block_, shape[2], in[3] * block_}, shape);
  }
};

Shape BlockShape(const KernelContext& context) {
  RequireRank(context.input(1), 1, "block_shape");
  Shape block = ShapeFromTensor(context.input(1), "block_shape");
  for (const int64_t size : block) {
    if (size < 1) Fail("block_shape holds {}, but must be positive", size);
  }
  RequireMinRank(context.input(0), block.rank() + 1, "the input");
  return block;
}

// The elements that have one position within their blocks, and where they lie on either side.
struct Phase {
  Shape extent;
  StridedLayout in_space;
  StridedLayout in_batch;
  int64_t first_in_batch = 0;  // Where its share of the batch starts, margins included.
};

// Visits the phases, on several threads. The batch side must not be empty.
void ForEachPhase(const Shape& space, const Shape& batch, const Shape& block, const Margins& margins,
                  FunctionRef<void(const Phase&)> visit) {
  const int64_t phases = block.num_elements();
  const int64_t share = batch.num_elements() / phases;
  const Shape space_strides = RowMajorStrides(space);
  const Shape batch_strides = RowMajorStrides(batch);
  ParallelFor(phases, CellCost(share * 4), [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      Phase phase = {space, {0, space_strides}, {index * share, batch_strides}, index * share};
      int64_t rest = index;
      for (int i = block.rank() - 1; i >= 0; --i) {
        const int axis = i + 1;
        // Element j of the phase is element j * block[i] - lead of the space.
        const int64_t lead = margins.before[i] - rest % block[i];
        rest /= block[i];
        const int64_t first = CeilDiv(std::max<int64_t>(lead, 0), block[i]);
        phase.extent[axis] = CeilDiv(std::max<int64_t>(space[axis] + lead, 0), block[i]) - first;
        if (phase.extent[axis] == 0) continue;
        phase.in_batch.offset += first * batch_strides[axis];
        phase.in_space.offset += (first * block[i] - lead) * space_strides[axis];
        if (phase.extent[axis] > 1) phase.in_space.strides[axis] *= block[i];
      }
      visit(phase);
    }
  });
}

void SpaceToBatchND(KernelContext& context) {
  const Tensor& input = context.input(0);
  const Shape block = BlockShape(context);
  const Margins margins(context.input(2), block.rank(), "paddings");
  Shape shape = input.shape();
  shape[0] = CheckedMul(shape[0], block.num_elements());
  for (int i = 0; i < block.rank(); ++i) {
    const int64_t padded = CheckedAdd(shape[i + 1], margins.Sum(i));
    if (padded % block[i] != 0) Fail("axis {} is padded to {}, which is no multiple of {}", i + 1, padded, block[i]);
    shape[i + 1] = padded / block[i];
  }
  Tensor& output = context.Allocate(0, shape);
  if (output.size() == 0) return;
  const int64_t share = output.size() / block.num_elements();
  ForEachPhase(input.shape(), shape, block, margins, [&](const Phase& phase) {
    if (phase.extent.num_elements() < share) ZeroElements(output, phase.first_in_batch, share);
    StridedCopy(phase.extent, input, phase.in_space, output, phase.in_batch);
  });
}

void BatchToSpaceND(KernelContext& context) {
  const Tensor& input = context.input(0);
  const Shape block = BlockShape(context);
  const Margins margins(context.input(2), block.rank(), "crops");
  Shape shape = input.shape();
  if (shape[0] % block.num_elements() != 0) Fail("the batch of shape {} does not fill blocks of {}", shape, block);
  shape[0] /= block.num_elements();
  for (int i = 0; i < block.rank(); ++i) {
    const int64_t whole = CheckedMul(shape[i + 1], block[i]);
    if (margins.Sum(i) > whole) Fail("cannot crop {} from axis {}, which has size {}", margins.Sum(i), i + 1, whole);
    shape[i + 1] = whole - margins.Sum(i);
  }
  Tensor& output = context.Allocate(0, shape);
  if (output.size() == 0) return;
  ForEachPhase(shape, input.shape(), block, margins,
               [&](const Phase& phase) { StridedCopy(phase.extent, input, phase.in_batch, output, phase.in_space); });
}

}  // namespace

void RegisterBlockKernels(KernelTable& kernels) {
  kernels.Add<DepthToSpace>("DepthToSpace");
  kernels.Add<SpaceToDepth>("SpaceToDepth");
  kernels.Add("SpaceToBatchND", SpaceToBatchND);
  kernels.Add("BatchToSpaceND", BatchToSpaceND);
}

}  // namespace tfmini
