// Padding, and the ops that pad or crop space while they move its blocks to or from the batch.
#include <algorithm>

#include "kernels/gpu/cuda/movement.h"
#include "kernels/gpu/cuda/planned_kernel.h"
#include "kernels/gpu/cuda/register.h"
#include "kernels/gpu/operands.h"
#include "registry/ops/ids.h"

namespace tfmini::gpu {
namespace {

class MarginKernel : public PlannedKernel {
 protected:
  // Reads the margins of `count` axes from `first` on, of `rank` in all.
  bool ReadMargins(const Tensor& matrix, int first, int count, int rank) {
    if (matrix.shape() != Shape{count, 2} || rank > PadLayout::kMostAxes) return false;
    before_ = after_ = FilledShape(rank, 0);
    for (int64_t i = 0; i < matrix.size(); ++i) {
      const int64_t margin = IntAt(matrix, i);
      if (margin < 0 || margin > kMostElements) return false;
      (i % 2 == 0 ? before_ : after_)[first + i / 2] = margin;
    }
    return true;
  }

  // `sign` is 1 to add the margins and -1 to cut them off.
  Shape WithMargins(Shape shape, int sign) const {
    for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] += sign * (before_[axis] + after_[axis]);
    return shape;
  }

  // `x` is not empty.
  Tensor Padded(const KernelContext& context, Tensor x, PadMode mode, const void* value) const {
    const Shape shape = WithMargins(x.shape(), 1);
    int rank = shape.rank();
    while (rank > 0 && shape[rank - 1] == x.dim(rank - 1)) --rank;
    if (rank == 0) return x;
    const size_t element_size = DTypeSize(x.dtype());
    PadLayout layout{mode, rank, {}, element_size * DimProduct(shape, rank, shape.rank()), element_size, value};
    for (int axis = 0; axis < rank; ++axis) {
      layout.axes[rank - 1 - axis] = {static_cast<uint32_t>(before_[axis]), static_cast<uint32_t>(x.dim(axis)),
                                      static_cast<uint32_t>(shape[axis])};
    }
    Tensor y = context.Scratch(x.dtype(), shape);
    Launched(LaunchPad(StreamOf(context), layout, x.raw_data(), y.raw_data()));
    return y;
  }

  Shape before_;
  Shape after_;
};

// PadV2 and MirrorPad.
class Pad : public MarginKernel {
 public:
  explicit Pad(const NodeView& node)
      : mode_(node.op == op::kPadV2 ? PadMode::kConstant
                                    : static_cast<PadMode>(node.attrs.Choice("mode", {"SYMMETRIC", "REFLECT"}))) {}

 private:
  bool Plan(const KernelContext& context) override {
    const Tensor& x = context.input(0);
    if (x.size() == 0 || !ReadMargins(context.input(1), 0, x.rank(), x.rank())) return false;
    shape_ = WithMargins(x.shape(), 1);
    if (mode_ == PadMode::kConstant) return context.input(2).rank() == 0;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (std::max(before_[axis], after_[axis]) > x.dim(axis) - (mode_ == PadMode::kReflect ? 1 : 0)) return false;
    }
    return true;
  }

  void Launch(KernelContext& context) override {
    const void* value = mode_ == PadMode::kConstant ? context.input(2).raw_data() : nullptr;
    context.SetOutput(0, Padded(context, context.input(0), mode_, value));
  }

  PadMode mode_;
};

class BlockKernel : public MarginKernel {
 protected:
  bool ReadBlocks(const KernelContext& context) {
    const Tensor& x = context.input(0);
    if (x.size() == 0 || context.input(1).rank() != 1 || context.input(1).size() >= x.rank()) return false;
    block_ = ShapeFromTensor(context.input(1), "block_shape");
    const auto is_usable = [](int64_t size) { return size >= 1 && size <= kMostElements; };
    return std::ranges::all_of(block_, is_usable) && ReadMargins(context.input(2), 1, block_.rank(), x.rank());
  }

  // Copies between the space, with its margins, and the batch.
  void MoveBlocks(const KernelContext& context, bool to_batch, const Tensor& from, Tensor& to) const {
    const Shape& space = to_batch ? from.shape() : to.shape();
    const Shape space_strides = RowMajorStrides(space);
    // The batch is [block..., images, space / block...].
    Shape dims = Concatenated(block_, space);
    BoxIn in_space{0, Concatenated(SubShape(space_strides, 1, block_.rank() + 1), space_strides)};
    for (int i = 0; i < block_.rank(); ++i) {
      dims[block_.rank() + 1 + i] /= block_[i];
      in_space.strides[block_.rank() + 1 + i] *= block_[i];
    }
    const BoxIn in_batch{0, RowMajorStrides(dims)};
    CopyBox(context, dims, from, to_batch ? in_space : in_batch, to, to_batch ? in_batch : in_space);
  }

  Shape block_;
};

class SpaceToBatch : public BlockKernel {
 public:
  explicit SpaceToBatch(const NodeView& /*node*/) {}

 private:
  bool Plan(const KernelContext& context) override {
    if (!ReadBlocks(context)) return false;
    shape_ = WithMargins(context.input(0).shape(), 1);
    for (int i = 0; i < block_.rank(); ++i) {
      if (shape_[i + 1] % block_[i] != 0) return false;
      shape_[i + 1] /= block_[i];
      shape_[0] = CheckedMul(shape_[0], block_[i]);
    }
    return true;
  }

  void Launch(KernelContext& context) override {
    MoveBlocks(context, true, Padded(context, context.input(0), PadMode::kConstant, nullptr),
               context.Allocate(0, shape_));
  }
};

class BatchToSpace : public BlockKernel {
 public:
  explicit BatchToSpace(const NodeView& /*node*/) {}

 private:
  bool Plan(const KernelContext& context) override {
    if (!ReadBlocks(context)) return false;
    Shape space = context.input(0).shape();
    for (int i = 0; i < block_.rank(); ++i) {
      if (space[0] % block_[i] != 0) return false;
      space[0] /= block_[i];
      space[i + 1] *= block_[i];
    }
    shape_ = WithMargins(space, -1);
    return std::ranges::all_of(shape_, [](int64_t dim) { return dim >= 0; });
  }

  void Launch(KernelContext& context) override {
    Tensor space = context.Scratch(context.output_type(0), WithMargins(shape_, 1));
    MoveBlocks(context, false, context.input(0), space);
    if (space.shape() == shape_) {
      context.SetOutput(0, std::move(space));
      return;
    }
    BoxIn kept{0, RowMajorStrides(space.shape())};
    for (int axis = 0; axis < shape_.rank(); ++axis) kept.offset += before_[axis] * kept.strides[axis];
    CopyBox(context, shape_, space, kept, context.Allocate(0, shape_), {0, RowMajorStrides(shape_)});
  }
};

}  // namespace

void RegisterPadKernels(KernelTable& kernels) {
  for (const char* op : {"PadV2", "MirrorPad"}) kernels.Add<Pad>(op, Traits("cuda", kPlainElements, 0b10));
  kernels.Add<SpaceToBatch>("SpaceToBatchND", Traits("cuda", kPlainElements, 0b110));
  kernels.Add<BatchToSpace>("BatchToSpaceND", Traits("cuda", kPlainElements, 0b110));
}

}  // namespace tfmini::gpu
