// Ops that are one strided walk over their input or their output.
#include <algorithm>

#include "kernels/gpu/cuda/movement.h"
#include "kernels/gpu/cuda/planned_kernel.h"
#include "kernels/gpu/cuda/register.h"
#include "kernels/gpu/operands.h"
#include "registry/ops/array_spec.h"
#include "registry/ops/ids.h"

namespace tfmini::gpu {
namespace {

class Walk : public PlannedKernel {
 protected:
  explicit Walk(int value_input = 0) : value_input_(value_input) {}

  void Start(int64_t offset = 0) {
    dims_ = {};
    source_ = {offset, {}};
  }

  // The axes come outermost first. One that continues the last is merged with it.
  void AddAxis(int64_t dim, int64_t stride) {
    if (dim <= 1) return;
    const int last = dims_.rank() - 1;
    if (last >= 0 && source_.strides[last] == CheckedMul(dim, stride)) {
      dims_[last] = CheckedMul(dims_[last], dim);
      source_.strides[last] = stride;
    } else {
      dims_.push_back(dim);
      source_.strides.push_back(stride);
    }
  }

  void Permute(const Shape& input, const Shape& permutation) {
    const Shape strides = RowMajorStrides(input);
    Start();
    for (const int64_t axis : permutation) AddAxis(input[axis], strides[axis]);
  }

 private:
  void Launch(KernelContext& context) override {
    if (dims_.rank() == 0 || source_.strides == Shape{1}) {
      context.SetOutput(0, ViewOf(context.TakeInput(value_input_), shape_, source_.offset));
      return;
    }
    const Tensor& x = context.input(value_input_);
    Tensor& y = context.Allocate(0, shape_);
    if (kWordElements.contains(x.dtype()) && SwapsWideAxes()) {
      const int rank = dims_.rank();
      const AxisView view = ViewAround({rank == 3 ? dims_[0] : 1, dims_[rank - 1], dims_[rank - 2]}, 1);
      Launched(LaunchTranspose(StreamOf(context), DTypeSize(x.dtype()), view, x.raw_data(), y.raw_data()));
    } else {
      CopyBox(context, dims_, x, source_, y, {0, RowMajorStrides(dims_)});
    }
  }

  // Whether the walk transposes dense matrices that are large enough to repay tiles.
  bool SwapsWideAxes() const {
    constexpr int64_t kWide = 8;
    const int rank = dims_.rank();
    if (source_.offset != 0 || (rank != 2 && rank != 3)) return false;
    const int64_t columns = dims_[rank - 2];
    const int64_t rows = dims_[rank - 1];
    const Shape swapped = rank == 2 ? Shape{1, columns} : Shape{rows * columns, 1, columns};
    return std::min(rows, columns) >= kWide && source_.strides == swapped;
  }

  int value_input_;
  Shape dims_;
  BoxIn source_{};
};

class Transpose : public Walk {
 public:
  explicit Transpose(const NodeView& /*node*/) {}

 private:
  bool Plan(const KernelContext& context) override {
    const Shape& input = context.input(0).shape();
    const std::optional<Shape> permutation = DistinctAxes(context.input(1), input.rank());
    if (!permutation || permutation->rank() != input.rank()) return false;
    shape_ = {};
    for (const int64_t axis : *permutation) shape_.push_back(input[axis]);
    Permute(input, *permutation);
    return true;
  }
};

class Slice : public Walk {
 public:
  explicit Slice(const NodeView& node) {
    if (node.op == op::kStridedSlice) masks_.emplace(node.attrs);
  }

 private:
  bool Plan(const KernelContext& context) override {
    const Shape& input = context.input(0).shape();
    const SliceSpec spec =
        masks_ ? ResolveStridedSlice(input, context.input(1), context.input(2), context.input(3), *masks_)
               : ResolveSlice(input, context.input(1), context.input(2));
    shape_ = spec.shape;
    const Shape strides = RowMajorStrides(input);
    int64_t offset = 0;
    for (int axis = 0; axis < input.rank(); ++axis) offset += spec.begin[axis] * strides[axis];
    Start(offset);
    for (int axis = 0; axis < input.rank(); ++axis) AddAxis(spec.extent[axis], spec.step[axis] * strides[axis]);
    return true;
  }

  std::optional<SliceMasks> masks_;
};

// In place where it can be, so that a token of a generating model does not copy the cache.
class SliceUpdate : public PlannedKernel {
 public:
  explicit SliceUpdate(const NodeView& node) : masks_(node.attrs) {}

 private:
  bool Plan(const KernelContext& context) override {
    shape_ = context.input(0).shape();
    const SliceSpec spec = ResolveStridedSlice(shape_, context.input(1), context.input(2), context.input(3), masks_);
    extent_ = spec.extent;
    target_ = {0, RowMajorStrides(shape_)};
    for (int axis = 0; axis < shape_.rank(); ++axis) {
      target_.offset += spec.begin[axis] * target_.strides[axis];
      target_.strides[axis] *= spec.step[axis];
    }
    return context.input(4).shape() == spec.shape &&
           std::ranges::all_of(spec.step, [](int64_t step) { return step > 0; });
  }

  void Launch(KernelContext& context) override {
    const Tensor& whole = context.input(0);
    Tensor& y = context.AllocateOrReuse(0, shape_, {0});
    if (y.raw_data() != whole.raw_data()) CopyBox(context, {y.size()}, whole, {0, {1}}, y, {0, {1}});
    CopyBox(context, extent_, context.input(4), {0, RowMajorStrides(extent_)}, y, target_);
  }

  SliceMasks masks_;
  Shape extent_;
  BoxIn target_{};
};

class Reverse : public Walk {
 public:
  explicit Reverse(const NodeView& /*node*/) {}

 private:
  bool Plan(const KernelContext& context) override {
    shape_ = context.input(0).shape();
    const std::optional<Shape> axes = DistinctAxes(context.input(1), shape_.rank());
    if (!axes) return false;
    Shape strides = RowMajorStrides(shape_);
    int64_t offset = 0;
    for (const int64_t axis : *axes) {
      offset += (shape_[axis] - 1) * strides[axis];
      strides[axis] = -strides[axis];
    }
    Start(offset);
    for (int axis = 0; axis < shape_.rank(); ++axis) AddAxis(shape_[axis], strides[axis]);
    return true;
  }
};

class Tile : public Walk {
 public:
  explicit Tile(const NodeView& /*node*/) {}

 private:
  bool Plan(const KernelContext& context) override {
    shape_ = context.input(0).shape();
    if (context.input(1).shape() != Shape{shape_.rank()}) return false;
    const Shape strides = RowMajorStrides(shape_);
    Start();
    for (int axis = 0; axis < shape_.rank(); ++axis) {
      const int64_t multiple = IntAt(context.input(1), axis);
      if (multiple < 0) return false;
      AddAxis(multiple, 0);
      AddAxis(shape_[axis], strides[axis]);
      shape_[axis] = CheckedMul(shape_[axis], multiple);
    }
    return true;
  }
};

class Fill : public Walk {
 public:
  explicit Fill(const NodeView& /*node*/) : Walk(1) {}

 private:
  bool Plan(const KernelContext& context) override {
    if (context.input(1).size() != 1 || context.input(1).rank() > 1) return false;
    shape_ = ShapeFromTensor(context.input(0), "dims");
    Start();
    AddAxis(shape_.num_elements(), 0);
    return true;
  }
};

// DepthToSpace and SpaceToDepth.
class DepthBlocks : public Walk {
 public:
  explicit DepthBlocks(const NodeView& node)
      : to_space_(node.op == op::kDepthToSpace), block_(node.attrs.Int("block_size")) {
    node.attrs.Choice("data_format", {"NHWC"});
  }

 private:
  bool Plan(const KernelContext& context) override {
    const Shape& in = context.input(0).shape();
    if (in.rank() != 4 || context.input(0).size() == 0 || block_ < 2 || block_ > kMostElements) return false;
    const int64_t area = block_ * block_;
    if (to_space_) {
      if (in[3] % area != 0) return false;
      shape_ = {in[0], in[1] * block_, in[2] * block_, in[3] / area};
      Permute({in[0] * in[1], in[2], block_, in[3] / block_}, {0, 2, 1, 3});
    } else {
      if (in[1] % block_ != 0 || in[2] % block_ != 0) return false;
      shape_ = {in[0], in[1] / block_, in[2] / block_, in[3] * area};
      Permute({in[0] * shape_[1], block_, shape_[2], in[3] * block_}, {0, 2, 1, 3});
    }
    return true;
  }

  bool to_space_;
  int64_t block_;
};

class BroadcastTo : public PlannedKernel {
 public:
  explicit BroadcastTo(const NodeView& /*node*/) {}

 private:
  bool Plan(const KernelContext& context) override {
    const Shape& input = context.input(0).shape();
    shape_ = ShapeFromTensor(context.input(1), "the shape");
    return CanBroadcast(input, shape_) && BroadcastShapes(input, shape_) == shape_;
  }

  void Launch(KernelContext& context) override {
    context.SetOutput(0, Broadcast(context, context.TakeInput(0), shape_));
  }
};

void ZerosLike(KernelContext& context) {
  Tensor& y = context.AllocateOrReuse(0, context.input(0).shape(), {0});
  if (y.size() > 0) context.stream()->Zero(y.raw_data(), y.byte_size());
}

}  // namespace

void RegisterRearrangeKernels(KernelTable& kernels) {
  const auto with_host_inputs = [](uint64_t inputs) { return Traits("cuda", kPlainElements, inputs); };
  kernels.Add<Transpose>("Transpose", with_host_inputs(0b10));
  kernels.Add<Slice>("Slice", with_host_inputs(0b110));
  kernels.Add<Slice>("StridedSlice", with_host_inputs(0b1110));
  kernels.Add<SliceUpdate>("TensorStridedSliceUpdate", with_host_inputs(0b1110));
  kernels.Add<Reverse>("ReverseV2", with_host_inputs(0b10));
  kernels.Add<Tile>("Tile", with_host_inputs(0b10));
  kernels.Add<Fill>("Fill", with_host_inputs(0b1));
  kernels.Add<BroadcastTo>("BroadcastTo", with_host_inputs(0b10));
  for (const char* op : {"DepthToSpace", "SpaceToDepth"}) kernels.Add<DepthBlocks>(op, with_host_inputs(0));
  kernels.Add("ZerosLike", ZerosLike, with_host_inputs(0));
}

}  // namespace tfmini::gpu
