// Gathers, and the other ops that integers on the device direct.
#include <algorithm>

#include "kernels/gpu/cuda/indexing.h"
#include "kernels/gpu/cuda/planned_kernel.h"
#include "kernels/gpu/cuda/register.h"

namespace tfmini::gpu {
namespace {

class Gather : public PlannedKernel {
 protected:
  explicit Gather(const NodeView& node) : label_(NodeLabel(node.name, node.op.name())) {}

  // Tuples index `depth` axes from `axis` on. `picked` is what takes the place of those in the result.
  bool PlanGather(const Tensor& params, int batch_dims, int axis, int depth, const Shape& picked) {
    const Shape& from = params.shape();
    const Shape cell = SubShape(from, axis + depth, from.rank());
    shape_ = Concatenated(Concatenated(SubShape(from, 0, axis), picked), cell);
    layout_.batches = DimProduct(from, 0, batch_dims);
    layout_.outer = DimProduct(from, batch_dims, axis);
    layout_.picks = picked.num_elements();
    layout_.depth = depth;
    std::copy_n(from.begin() + axis, depth, layout_.limits);
    layout_.cell_bytes = cell.num_elements() * DTypeSize(params.dtype());
    return params.size() > 0 || picked.num_elements() == 0;
  }

  GatherLayout layout_{};

 private:
  void Launch(KernelContext& context) override {
    Launched(LaunchGather(StreamOf(context), layout_, context.input(0).raw_data(), SourceOf(context.input(1)),
                          context.Allocate(0, shape_).raw_data(),
                          FaultSinkFor(context, label_, "an index is {}, which is outside [0, {})")));
  }

  std::string label_;
};

class GatherV2 : public Gather {
 public:
  explicit GatherV2(const NodeView& node) : Gather(node), batch_dims_(node.attrs.Int("batch_dims")) {}

 private:
  bool Plan(const KernelContext& context) override {
    const Tensor& params = context.input(0);
    const Shape& indices = context.input(1).shape();
    if (params.rank() == 0) return false;
    const int axis = NormalizeAxis(ScalarInt(context.input(2), "the axis"), params.rank());
    const int64_t given = batch_dims_ < 0 ? batch_dims_ + indices.rank() : batch_dims_;
    if (given < 0 || given > std::min(indices.rank(), axis)) return false;
    const auto batch_dims = static_cast<int>(given);
    return SubShape(params.shape(), 0, batch_dims) == SubShape(indices, 0, batch_dims) &&
           PlanGather(params, batch_dims, axis, 1, SubShape(indices, batch_dims, indices.rank()));
  }

  int64_t batch_dims_;
};

class GatherNd : public Gather {
 public:
  explicit GatherNd(const NodeView& node) : Gather(node) {
    layout_.skips_bad_indices = node.attrs.Has("bad_indices_policy") &&
                                node.attrs.Choice("bad_indices_policy", {"IGNORE", "ERROR", "DEFAULT", ""}) == 0;
  }

 private:
  bool Plan(const KernelContext& context) override {
    const Tensor& params = context.input(0);
    const Shape& indices = context.input(1).shape();
    if (params.rank() == 0 || indices.rank() == 0) return false;
    const int64_t depth = indices[indices.rank() - 1];
    return depth <= std::min(params.rank(), GatherLayout::kMostDepth) &&
           PlanGather(params, 0, 0, static_cast<int>(depth), SubShape(indices, 0, indices.rank() - 1));
  }
};

class OneHot : public PlannedKernel {
 public:
  explicit OneHot(const NodeView& node) : given_axis_(node.attrs.Int("axis")) {}

 private:
  bool Plan(const KernelContext& context) override {
    const Shape& indices = context.input(0).shape();
    if (given_axis_ < -1 || given_axis_ > indices.rank()) return false;
    if (context.input(1).rank() != 0 || context.input(2).rank() != 0 || context.input(3).rank() != 0) return false;
    axis_ = NormalizeAxis(given_axis_, indices.rank() + 1);
    shape_ = WithAxisInserted(indices, axis_, IntAt(context.input(1), 0));
    return shape_[axis_] >= 0;
  }

  void Launch(KernelContext& context) override {
    Tensor& y = context.Allocate(0, shape_);
    Launched(LaunchOneHot(StreamOf(context), DTypeSize(y.dtype()), ViewAround(shape_, axis_),
                          SourceOf(context.input(0)), context.input(2).raw_data(), context.input(3).raw_data(),
                          y.raw_data()));
  }

  int64_t given_axis_;
  int axis_ = 0;
};

class ReverseSequence : public PlannedKernel {
 public:
  explicit ReverseSequence(const NodeView& node)
      : label_(NodeLabel(node.name, node.op.name())),
        batch_axis_(node.attrs.Int("batch_dim")),
        time_axis_(node.attrs.Int("seq_dim")) {}

 private:
  bool Plan(const KernelContext& context) override {
    shape_ = context.input(0).shape();
    return context.input(0).size() > 0 && std::min(batch_axis_, time_axis_) >= 0 && batch_axis_ != time_axis_ &&
           std::max(batch_axis_, time_axis_) < shape_.rank() && context.input(1).shape() == Shape{shape_[batch_axis_]};
  }

  void Launch(KernelContext& context) override {
    Tensor& y = context.Allocate(0, shape_);
    Launched(LaunchReverseSequence(
        StreamOf(context), DTypeSize(y.dtype()), ViewAround(shape_, static_cast<int>(batch_axis_)),
        ViewAround(shape_, static_cast<int>(time_axis_)), context.input(0).raw_data(), SourceOf(context.input(1)),
        y.raw_data(), FaultSinkFor(context, label_, "a sequence length is {}, outside [0, {}]")));
  }

  std::string label_;
  int64_t batch_axis_;
  int64_t time_axis_;
};

class MatrixBandPart : public PlannedKernel {
 public:
  explicit MatrixBandPart(const NodeView& /*node*/) {}

 private:
  bool Plan(const KernelContext& context) override {
    shape_ = context.input(0).shape();
    if (shape_.rank() < 2) return false;
    for (const int side : {0, 1}) {
      const int64_t reach = ScalarInt(context.input(1 + side), side == 0 ? "num_lower" : "num_upper");
      if (reach > shape_[shape_.rank() - 2 + side]) return false;
      reaches_[side] = reach < 0 ? kMostElements : reach;
    }
    return true;
  }

  void Launch(KernelContext& context) override {
    Tensor& y = context.AllocateOrReuse(0, shape_, {0});
    Launched(LaunchBand(StreamOf(context), DTypeSize(y.dtype()), ViewAround(shape_, shape_.rank() - 2), reaches_[0],
                        reaches_[1], context.input(0).raw_data(), y.raw_data()));
  }

  int64_t reaches_[2] = {};
};

}  // namespace

void RegisterIndexingKernels(KernelTable& kernels) {
  KernelTraits gather = Traits("cuda", kPlainElements);
  gather.type_attr = "Tparams";
  kernels.Add<GatherNd>("GatherNd", gather);
  gather.host_inputs = 0b100;
  kernels.Add<GatherV2>("GatherV2", gather);
  kernels.Add<MatrixBandPart>("MatrixBandPart", Traits("cuda", kWordElements, 0b110));
  kernels.Add<OneHot>("OneHot", Traits("cuda", kWordElements, 0b10));
  kernels.Add<ReverseSequence>("ReverseSequence", Traits("cuda", kWordElements));
}

}  // namespace tfmini::gpu
