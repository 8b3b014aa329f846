// Reductions and scans, and the normalisations that are built on such sums.
#include <algorithm>

#include "kernels/gpu/cuda/binary.h"
#include "kernels/gpu/cuda/normalize.h"
#include "kernels/gpu/cuda/planned_kernel.h"
#include "kernels/gpu/cuda/reduce.h"
#include "kernels/gpu/cuda/register.h"
#include "kernels/gpu/cuda/unary.h"
#include "registry/ops/finite_limit.h"
#include "registry/ops/ids.h"

namespace tfmini::gpu {
namespace {

class ReducingKernel : public PlannedKernel {
 protected:
  // Reduces the middle axis of `x` into `y`, in as many stages as its length needs.
  void ReduceAxis(const KernelContext& context, ReduceOp op, AxisView view, uint32_t divisor, Tensor x,
                  Tensor& y) const {
    for (uint32_t chunks = 0; (chunks = ReductionChunks(op, view, SourceOf(x))) > 1;) {
      Tensor partial = context.Scratch(ComputeType(x.dtype()), {view.outer, chunks, view.inner});
      Launched(LaunchReduce(StreamOf(context), op, view, 1, SourceOf(x), TargetOf(partial)));
      x = std::move(partial);
      view.length = chunks;
    }
    Launched(LaunchReduce(StreamOf(context), op, view, divisor, SourceOf(x), TargetOf(y)));
  }
};

class Reduce : public ReducingKernel {
 public:
  Reduce(const NodeView& node, ReduceOp op)
      : op_(op), averages_(node.op == op::kMean), keep_dims_(node.attrs.Bool("keep_dims")) {}

 private:
  bool Plan(const KernelContext& context) override {
    const Tensor& x = context.input(0);
    const Tensor& axes = context.input(1);
    reduced_ = FilledShape(x.rank(), 0);
    for (int64_t i = 0; i < axes.size(); ++i) reduced_[NormalizeAxis(IntAt(axes, i), x.rank())] = 1;
    shape_ = {};
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (reduced_[axis] == 0 || keep_dims_) shape_.push_back(reduced_[axis] == 0 ? x.dim(axis) : 1);
    }
    return x.size() > 0 || shape_.num_elements() == 0;
  }

  // Each run of neighbouring axes is one pass, the innermost first.
  void Launch(KernelContext& context) override {
    Tensor x = context.TakeInput(0);
    const Shape dims = x.shape();
    const int64_t size = shape_.num_elements();
    const int64_t divisor = averages_ ? x.size() / size : 1;
    int64_t inner = 1;
    for (int axis = dims.rank() - 1; x.size() > size; --axis) {
      int64_t length = 1;
      for (; axis >= 0 && (reduced_[axis] != 0 || dims[axis] == 1); --axis) length *= dims[axis];
      if (length > 1) {
        const bool last = x.size() / length == size;
        Tensor y = context.Scratch(last ? context.output_type(0) : ComputeType(x.dtype()), {x.size() / length});
        ReduceAxis(context, op_, ViewAround({y.size() / inner, length, inner}, 1), last ? divisor : 1, x, y);
        x = std::move(y);
      }
      if (axis >= 0) inner *= dims[axis];
    }
    if (x.dtype() != context.output_type(0)) {  // A narrow node that reduces nothing.
      return Launched(LaunchCast(StreamOf(context), size, SourceOf(x), TargetOf(context.Allocate(0, shape_))));
    }
    context.SetOutput(0, ViewOf(std::move(x), shape_));
  }

  ReduceOp op_;
  bool averages_;
  bool keep_dims_;
  Shape reduced_;  // 1 for each axis that goes.
};

class ArgExtreme : public PlannedKernel {
 public:
  explicit ArgExtreme(const NodeView& node) : greatest_(node.op == op::kArgMax) {}

 private:
  bool Plan(const KernelContext& context) override {
    const Tensor& x = context.input(0);
    axis_ = NormalizeAxis(ScalarInt(context.input(1), "the axis"), x.rank());
    shape_ = WithAxisRemoved(x.shape(), axis_);
    // The host tells whether an index fits a narrow type.
    const int bits = 8 * static_cast<int>(DTypeSize(context.output_type(0))) - 1;
    return x.dim(axis_) > 0 && x.dim(axis_) >> bits == 0;
  }

  void Launch(KernelContext& context) override {
    const Tensor& x = context.input(0);
    Launched(LaunchArgExtreme(StreamOf(context), greatest_,
                              IsFloat(x.dtype()) ? RealAt(FiniteLimit(x.dtype(), true), 0) : 0,
                              ViewAround(x.shape(), axis_), SourceOf(x), TargetOf(context.Allocate(0, shape_))));
  }

  bool greatest_;
  int axis_ = 0;
};

class Scan : public PlannedKernel {
 public:
  Scan(const NodeView& node, ReduceOp op)
      : op_(op), exclusive_(node.attrs.Bool("exclusive")), reverse_(node.attrs.Bool("reverse")) {}

 private:
  bool Plan(const KernelContext& context) override {
    // A few long products would leave the card idle.
    constexpr int64_t kLongLine = 4096;
    constexpr int64_t kFewLines = 64;
    if (context.input(1).rank() != 0) return false;
    shape_ = context.input(0).shape();
    axis_ = NormalizeAxis(IntAt(context.input(1), 0), shape_.rank());
    return op_ == ReduceOp::kSum || shape_[axis_] <= kLongLine || shape_.num_elements() / shape_[axis_] > kFewLines;
  }

  void Launch(KernelContext& context) override {
    Launched(LaunchScan(StreamOf(context), op_, exclusive_, reverse_, ViewAround(shape_, axis_),
                        SourceOf(context.input(0)), TargetOf(context.AllocateOrReuse(0, shape_, {0}))));
  }

  ReduceOp op_;
  bool exclusive_;
  bool reverse_;
  int axis_ = 0;
};

class Softmax : public PlannedKernel {
 public:
  explicit Softmax(const NodeView& node) : logarithm_(node.op == op::kLogSoftmax) {}

 private:
  bool Plan(const KernelContext& context) override {
    shape_ = context.input(0).shape();
    return shape_.rank() >= 1;
  }

  void Launch(KernelContext& context) override {
    const AxisView view = ViewAround(shape_, shape_.rank() - 1);
    Launched(LaunchSoftmax(StreamOf(context), logarithm_, view.outer, view.length, SourceOf(context.input(0)),
                           TargetOf(context.AllocateOrReuse(0, shape_, {0}))));
  }

  bool logarithm_;
};

const float* Floats(const Tensor& tensor) { return static_cast<const float*>(tensor.raw_data()); }

class BatchNorm : public ReducingKernel {
 public:
  explicit BatchNorm(const NodeView& node)
      : epsilon_(node.attrs.Float("epsilon")),
        average_factor_(node.attrs.Float("exponential_avg_factor")),
        is_training_(node.attrs.Bool("is_training")) {
    node.attrs.Choice("data_format", {"NHWC", "NDHWC"});
  }

 private:
  enum Input { kX, kScale, kOffset, kMean, kVariance };
  enum Output { kY, kRunningMean, kRunningVariance, kUsedMean, kUsedVariance, kReserve };

  bool Plan(const KernelContext& context) override {
    shape_ = context.input(kX).shape();
    if ((shape_.rank() != 4 && shape_.rank() != 5) || context.input(kX).size() == 0) return false;
    const int last_used = is_training_ && average_factor_ == 1 ? kOffset : kVariance;
    for (int i = kScale; i <= last_used; ++i) {
      const Tensor& input = context.input(i);
      if (input.dtype() != DType::kFloat32 || input.shape() != Shape{shape_[shape_.rank() - 1]}) return false;
    }
    return true;
  }

  void Launch(KernelContext& context) override {
    const AxisView view = ViewAround(shape_, shape_.rank() - 1);
    if (is_training_) {
      MeasureBatch(context, view.outer, view.length);
    } else {
      for (const int i : {kRunningMean, kUsedMean}) context.SetOutput(i, context.input(kMean));
      for (const int i : {kRunningVariance, kUsedVariance}) context.SetOutput(i, context.input(kVariance));
    }
    Tensor& reserve = context.Allocate(kReserve, {});
    context.stream()->Zero(reserve.raw_data(), reserve.byte_size());
    const BatchNormParams params{Floats(context.input(kScale)), Floats(context.input(kOffset)),
                                 Floats(context.output(kUsedMean)), Floats(context.output(kUsedVariance)), epsilon_};
    Launched(LaunchBatchNorm(StreamOf(context), params, view.outer, view.length, SourceOf(context.input(kX)),
                             TargetOf(context.AllocateOrReuse(kY, shape_, {kX}))));
  }

  void MeasureBatch(KernelContext& context, uint32_t rows, uint32_t channels) const {
    const Tensor& x = context.input(kX);
    Tensor& mean = context.Allocate(kUsedMean, {channels});
    ReduceAxis(context, ReduceOp::kSum, {1, rows, channels}, rows, x, mean);
    Tensor squares = context.Scratch(DType::kFloat32, shape_);
    const BroadcastLayout layout{rows * channels, 2, {channels, rows}, {{1, channels}, {1, 0}}};
    Launched(LaunchBinary(StreamOf(context), BinaryOp::kSquaredDifference, layout, SourceOf(x), SourceOf(mean),
                          TargetOf(squares)));
    Tensor& variance = context.Allocate(kUsedVariance, {channels});
    ReduceAxis(context, ReduceOp::kSum, {1, rows, channels}, rows, squares, variance);

    const auto update = [&](Output output, Input previous, const Tensor& batch, float correction) {
      Launched(LaunchRunningAverage(StreamOf(context), average_factor_, correction, channels,
                                    Floats(context.input(previous)), Floats(batch),
                                    static_cast<float*>(context.Allocate(output, {channels}).raw_data())));
    };
    update(kRunningMean, kMean, mean, 1);
    // The running variance is the unbiased estimate.
    update(kRunningVariance, kVariance, variance, static_cast<float>(rows / std::max(rows - 1.0, 1.0)));
  }

  float epsilon_;
  float average_factor_;
  bool is_training_;
};

class Lrn : public PlannedKernel {
 public:
  explicit Lrn(const NodeView& node)
      : radius_(node.attrs.Int("depth_radius")),
        params_{static_cast<uint32_t>(std::min(radius_, kMostElements)), node.attrs.Float("bias"),
                node.attrs.Float("alpha"), node.attrs.Float("beta")} {}

 private:
  bool Plan(const KernelContext& context) override {
    shape_ = context.input(0).shape();
    return shape_.rank() == 4 && radius_ >= 0;
  }

  void Launch(KernelContext& context) override {
    const AxisView view = ViewAround(shape_, 3);
    Launched(LaunchLrn(StreamOf(context), params_, view.outer, view.length, SourceOf(context.input(0)),
                       TargetOf(context.Allocate(0, shape_))));
  }

  int64_t radius_;
  LrnParams params_;
};

}  // namespace

void RegisterReductionKernels(KernelTable& kernels) {
  using enum ReduceOp;
  const KernelTraits along_axes = Traits("cuda", kRealElements, 0b10);
  KernelTraits of_halves = along_axes;
  of_halves.takes_halves = true;
  for (const char* op : {"Sum", "Mean"}) kernels.Add(op, Make<Reduce, kSum>, of_halves);
  kernels.Add("Prod", Make<Reduce, kProduct>, along_axes);
  kernels.Add("Min", Make<Reduce, kMin>, of_halves);
  kernels.Add("Max", Make<Reduce, kMax>, of_halves);
  kernels.Add("All", Make<Reduce, kMin>, Traits("cuda", {DType::kBool}, 0b10));
  kernels.Add("Any", Make<Reduce, kMax>, Traits("cuda", {DType::kBool}, 0b10));
  kernels.Add("Cumsum", Make<Scan, kSum>, along_axes);
  kernels.Add("Cumprod", Make<Scan, kProduct>, along_axes);
  for (const char* op : {"ArgMax", "ArgMin"}) kernels.Add<ArgExtreme>(op, Traits("cuda", kOrderedElements, 0b10));
  for (const char* op : {"Softmax", "LogSoftmax"}) kernels.Add<Softmax>(op, Traits("cuda", kFloatElements));
  const KernelTraits as_float32 = Traits("cuda", kHalfTypes + TypeList<float>());
  kernels.Add<BatchNorm>("FusedBatchNormV3", as_float32);
  kernels.Add<Lrn>("LRN", as_float32);
}

}  // namespace tfmini::gpu
