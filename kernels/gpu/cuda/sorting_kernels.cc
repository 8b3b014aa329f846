// TopK, scatters and segment reductions. Sorting gives the last two the CPU's order of arithmetic, with no atomics.
#include <algorithm>
#include <bit>

#include "kernels/gpu/cuda/planned_kernel.h"
#include "kernels/gpu/cuda/register.h"
#include "kernels/gpu/cuda/sorting.h"
#include "kernels/gpu/operands.h"
#include "registry/ops/finite_limit.h"

namespace tfmini::gpu {
namespace {

int BitsOf(int64_t largest) { return static_cast<int>(std::bit_width(static_cast<uint64_t>(largest))); }
uint64_t* KeysOf(Tensor& keys) { return static_cast<uint64_t*>(keys.raw_data()); }

class SortingKernel : public PlannedKernel {
 protected:
  Tensor Sorted(const KernelContext& context, Tensor keys, int first_bit, int end_bit) const {
    if (keys.size() == 1) return keys;
    Tensor sorted = context.Scratch(keys.dtype(), keys.shape());
    size_t bytes = 0;
    const auto sort = [&](void* workspace) {
      Launched(LaunchSort(StreamOf(context), workspace, bytes, keys.size(), first_bit, end_bit, KeysOf(keys),
                          KeysOf(sorted)));
    };
    sort(nullptr);
    sort(Workspace(context, std::max<size_t>(bytes, 1)).raw_data());
    return sorted;
  }
};

class TopK : public SortingKernel {
  bool Plan(const KernelContext& context) override {
    const Tensor& x = context.input(0);
    if (x.rank() == 0 || x.size() == 0 || context.input(1).rank() != 0) return false;
    shape_ = x.shape();
    const int64_t width = std::exchange(shape_[x.rank() - 1], IntAt(context.input(1), 0));
    rows_ = {static_cast<uint32_t>(x.size() / width), static_cast<uint32_t>(width), BitsOf(width - 1)};
    return shape_[x.rank() - 1] > 0 && shape_[x.rank() - 1] <= width &&
           BitsOf(rows_.rows - 1) + rows_.column_bits <= 32 &&
           rows_.column_bits < 8 * static_cast<int>(DTypeSize(context.output_type(1)));
  }

  void Launch(KernelContext& context) override {
    rows_.values = SourceOf(context.input(0));
    Tensor keys = context.Scratch(DType::kUInt64, {context.input(0).size()});
    Launched(LaunchRankKeys(StreamOf(context), rows_, KeysOf(keys)));
    keys = Sorted(context, keys, rows_.column_bits, rows_.column_bits + 32 + BitsOf(rows_.rows - 1));
    Launched(LaunchTakeFirst(StreamOf(context), rows_, KeysOf(keys), shape_[shape_.rank() - 1],
                             TargetOf(context.Allocate(0, shape_)), TargetOf(context.Allocate(1, shape_))));
  }

  RankedRows rows_{};
};

Prepared MakeTopK(const NodeView& node) {
  if (!node.attrs.Bool("sorted")) return Decline("only the host has TensorFlow's unsorted order");
  return std::make_unique<TopK>();
}

class ScatterKernel : public SortingKernel {
 protected:
  ScatterKernel(const NodeView& node, ScatterOp op) : op_(op), label_(NodeLabel(node.name, node.op.name())) {
    const bool skips = node.attrs.Has("bad_indices_policy") &&
                       node.attrs.Choice("bad_indices_policy", {"IGNORE", "ERROR", "DEFAULT", ""}) == 0;
    if (skips) layout_.skips = ScatterLayout::Skips::kAllBad;
  }

  // For tuples that index the first `depth` axes of `shape_`, and lie in the shape `tuples`.
  bool PlanScatter(const Shape& tuples, int64_t depth, const Tensor& updates) {
    if (depth < 1 || depth > std::min(shape_.rank(), ScatterLayout::kMostDepth) || updates.size() == 0 ||
        std::ranges::min(shape_) < 1 ||
        updates.shape() != Concatenated(tuples, SubShape(shape_, static_cast<int>(depth), shape_.rank()))) {
      return false;
    }
    layout_.depth = static_cast<int>(depth);
    layout_.updates = tuples.num_elements();
    layout_.width = updates.size() / layout_.updates;
    layout_.rows = shape_.num_elements() / layout_.width;
    std::copy_n(shape_.begin(), depth, layout_.limits);
    return true;
  }

  bool PlanTuples(const Tensor& indices, const Tensor& updates) {
    const int last = indices.rank() - 1;
    if (last == 0) return PlanScatter(indices.shape(), 1, updates);
    return last > 0 && PlanScatter(SubShape(indices.shape(), 0, last), indices.dim(last), updates);
  }

  void Scatter(const KernelContext& context, const Tensor& indices, const Tensor& updates, Tensor& y,
               bool replaces = false) const {
    Tensor keys = context.Scratch(DType::kUInt64, {layout_.updates});
    Launched(LaunchScatterKeys(StreamOf(context), layout_, SourceOf(indices), KeysOf(keys),
                               FaultSinkFor(context, label_, "an index is {}, which is outside [0, {})")));
    keys = Sorted(context, keys, 32, 32 + BitsOf(layout_.rows));
    Launched(LaunchScatter(StreamOf(context), op_, replaces, layout_, KeysOf(keys), SourceOf(updates), TargetOf(y)));
  }

  ScatterOp op_;
  ScatterLayout layout_{};

 private:
  std::string label_;
};

class ScatterIntoZeros : public ScatterKernel {
 public:
  explicit ScatterIntoZeros(const NodeView& node) : ScatterKernel(node, ScatterOp::kAdd) {}

 private:
  bool Plan(const KernelContext& context) override {
    if (context.input(2).rank() != 1) return false;
    shape_ = ShapeFromTensor(context.input(2), "the shape");
    return PlanTuples(context.input(0), context.input(1));
  }

  void Launch(KernelContext& context) override {
    Tensor& y = context.Allocate(0, shape_);
    context.stream()->Zero(y.raw_data(), y.byte_size());
    Scatter(context, context.input(0), context.input(1), y);
  }
};

// In place, where nothing else reads the tensor.
class TensorScatter : public ScatterKernel {
 public:
  TensorScatter(const NodeView& node, ScatterOp op) : ScatterKernel(node, op) {}

 private:
  bool Plan(const KernelContext& context) override {
    shape_ = context.input(0).shape();
    return PlanTuples(context.input(1), context.input(2));
  }

  void Launch(KernelContext& context) override {
    Tensor& y = context.AllocateOrReuse(0, shape_, {0});
    const void* const before = context.input(0).raw_data();
    if (y.raw_data() != before) context.stream()->Copy(before, y.raw_data(), y.byte_size());
    Scatter(context, context.input(1), context.input(2), y);
  }
};

// Sorted ids come on the host, since the last one gives the size of the result.
class Segments : public ScatterKernel {
 public:
  Segments(const NodeView& node, ScatterOp op) : ScatterKernel(node, op), is_sorted_(node.input_types.size() == 2) {
    layout_.skips = ScatterLayout::Skips::kNegative;
    empty_ = !is_sorted_ && (op == ScatterOp::kMin || op == ScatterOp::kMax)
                 ? FiniteLimit(node.output_types[0], op == ScatterOp::kMin)
                 : Tensor::Scalar(op == ScatterOp::kMultiply ? 1 : 0).As(node.output_types[0]);
  }

 private:
  bool Plan(const KernelContext& context) override {
    const Tensor& data = context.input(0);
    const Tensor& ids = context.input(1);
    if (ids.size() == 0 || ids.rank() > data.rank() || (is_sorted_ && ids.rank() != 1)) return false;
    for (int64_t i = 0; is_sorted_ && i < ids.size(); ++i) {
      if (IntAt(ids, i) < (i > 0 ? IntAt(ids, i - 1) : 0) || IntAt(ids, i) > kMostElements) return false;
    }
    const int64_t segments = is_sorted_ ? IntAt(ids, ids.size() - 1) + 1 : ScalarInt(context.input(2), "num_segments");
    shape_ = Concatenated({segments}, SubShape(data.shape(), ids.rank(), data.rank()));
    return PlanScatter(ids.shape(), 1, data);
  }

  void Launch(KernelContext& context) override {
    Stream& stream = *context.stream();
    Tensor& y = context.SetOutput(0, Broadcast(context, OnDevice(empty_, stream), shape_));
    Scatter(context, OnDevice(context.input(1), stream), context.input(0), y, is_sorted_);
  }

  bool is_sorted_;
  Tensor empty_;  // What a segment without rows holds.
};

template <ScatterOp kOp>
void AddSegments(KernelTable& kernels, const std::string& name) {
  const TypeSet types = kOp == ScatterOp::kAverage ? kFloatElements : kRealElements;
  kernels.Add("Segment" + name, Make<Segments, kOp>, Traits("cuda", types, 0b10));
  if (kOp != ScatterOp::kAverage)
    kernels.Add("UnsortedSegment" + name, Make<Segments, kOp>, Traits("cuda", types, 0b100));
}

}  // namespace

void RegisterSortingKernels(KernelTable& kernels) {
  using enum ScatterOp;
  kernels.Add("TopKV2", MakeTopK,
              Traits("cuda", kHalfTypes + kNarrowIntTypes + TypeList<float, int32_t, uint32_t>(), 0b10));
  kernels.Add<ScatterIntoZeros>("ScatterNd", Traits("cuda", kRealElements, 0b100));
  const KernelTraits reals = Traits("cuda", kRealElements);
  kernels.Add("TensorScatterUpdate", Make<TensorScatter, kUpdate>, Traits("cuda", kOrderedElements));
  kernels.Add("TensorScatterAdd", Make<TensorScatter, kAdd>, reals);
  kernels.Add("TensorScatterSub", Make<TensorScatter, kSubtract>, reals);
  kernels.Add("TensorScatterMin", Make<TensorScatter, kLower>, reals);
  kernels.Add("TensorScatterMax", Make<TensorScatter, kRaise>, reals);
  AddSegments<kAdd>(kernels, "Sum");
  AddSegments<kAverage>(kernels, "Mean");
  AddSegments<kMultiply>(kernels, "Prod");
  AddSegments<kMin>(kernels, "Min");
  AddSegments<kMax>(kernels, "Max");
}

}  // namespace tfmini::gpu
