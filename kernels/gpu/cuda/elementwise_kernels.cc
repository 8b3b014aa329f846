// Element-wise arithmetic, comparisons, activations, casts and selections.
#include <algorithm>

#include "kernels/gpu/cuda/broadcast_kernel.h"
#include "kernels/gpu/cuda/elementwise_ops.h"
#include "kernels/gpu/cuda/planned_kernel.h"
#include "kernels/gpu/cuda/register.h"
#include "registry/ops/ids.h"

namespace tfmini::gpu {
namespace {

class Unary : public PlannedKernel {
 public:
  Unary(const NodeView& node, UnaryOp op)
      : op_(op), alpha_(op == UnaryOp::kLeakyRelu ? node.attrs.Float("alpha") : 0) {}

 private:
  bool Plan(const KernelContext& context) override {
    shape_ = context.input(0).shape();
    return true;
  }

  void Launch(KernelContext& context) override {
    Tensor& y = context.AllocateOrReuse(0, shape_, {0});
    Launched(LaunchUnary(StreamOf(context), op_, alpha_, y.size(), SourceOf(context.input(0)), TargetOf(y)));
  }

  UnaryOp op_;
  float alpha_;
};

class Cast : public PlannedKernel {
  bool Plan(const KernelContext& context) override {
    shape_ = context.input(0).shape();
    return true;
  }

  void Launch(KernelContext& context) override {
    const Tensor& x = context.input(0);
    if (x.dtype() == context.output_type(0)) {
      context.SetOutput(0, context.TakeInput(0));
    } else {
      Launched(LaunchCast(StreamOf(context), x.size(), SourceOf(x), TargetOf(context.Allocate(0, shape_))));
    }
  }
};

Prepared MakeCast(const NodeView& node) {
  const DType from = node.input_types[0];
  const DType to = node.output_types[0];
  if (!ElementOf(from) || !ElementOf(to)) return Decline("it does not cast {} to {}", from, to);
  if (node.attrs.Bool("Truncate") && IsFloat(from) && IsFloat(to)) return Decline("it only rounds to the nearest");
  return std::make_unique<Cast>();
}

class Binary : public BroadcastKernel {
 public:
  Binary(const NodeView& node, BinaryOp op) : op_(op) {
    if (!IsInteger(node.input_types[0]) || op < BinaryOp::kDiv || op > BinaryOp::kPow) return;
    label_ = NodeLabel(node.name, node.op.name());
    fault_ =
        op == BinaryOp::kPow ? "the integer {} cannot be raised to the negative power {}" : "integer division by zero";
  }

 protected:
  bool Plan(const KernelContext& context) override { return PlanPair(context); }

 private:
  void Launch(KernelContext& context) override {
    const FaultSink faults = fault_ != nullptr ? FaultSinkFor(context, label_, fault_) : FaultSink{};
    Launched(LaunchBinary(StreamOf(context), op_, layout_, SourceOf(context.input(0)), SourceOf(context.input(1)),
                          TargetOf(context.AllocateOrReuse(0, shape_, {0, 1})), faults));
  }

  BinaryOp op_;
  std::string label_;
  const char* fault_ = nullptr;
};

class BiasAdd : public Binary {
 public:
  explicit BiasAdd(const NodeView& node) : Binary(node, BinaryOp::kAdd) { node.attrs.Choice("data_format", {"NHWC"}); }

 private:
  bool Plan(const KernelContext& context) override {
    const Tensor& x = context.input(0);
    return x.rank() >= 2 && context.input(1).shape() == Shape{x.dim(x.rank() - 1)} && Binary::Plan(context);
  }
};

class AddN : public BroadcastKernel {
 public:
  explicit AddN(const NodeView& /*node*/) {}

 private:
  bool Plan(const KernelContext& context) override {
    shape_ = context.input(0).shape();
    const auto fits = [this](const KernelContext::Input& input) { return input.tensor->shape() == shape_; };
    return std::ranges::all_of(context.inputs(), fits) && PlanLayout({&shape_, &shape_});
  }

  void Launch(KernelContext& context) override {
    const int count = context.num_inputs();
    if (count == 1) {
      context.SetOutput(0, context.TakeInput(0));
      return;
    }
    Tensor& y = context.Allocate(0, shape_);
    Tensor partial = count > 2 && IsHalf(y.dtype()) ? context.Scratch(DType::kFloat32, shape_) : y;
    for (int i = 1; i < count; ++i) {
      Launched(LaunchBinary(StreamOf(context), BinaryOp::kAdd, layout_, SourceOf(i == 1 ? context.input(0) : partial),
                            SourceOf(context.input(i)), TargetOf(i + 1 == count ? y : partial)));
    }
  }
};

class ClipByValue : public BroadcastKernel {
 public:
  explicit ClipByValue(const NodeView& /*node*/) {}

 private:
  bool Plan(const KernelContext& context) override {
    shape_ = context.input(0).shape();
    const auto fits = [&](int i) { return context.input(i).rank() == 0 || context.input(i).shape() == shape_; };
    return fits(1) && fits(2);
  }

  void Launch(KernelContext& context) override {
    Tensor& y = context.Allocate(0, shape_);
    const auto apply = [&](BinaryOp op, const Tensor& x, const Tensor& bound) {
      PlanLayout({&shape_, &bound.shape()});
      Launched(LaunchBinary(StreamOf(context), op, layout_, SourceOf(x), SourceOf(bound), TargetOf(y)));
    };
    apply(BinaryOp::kMinimum, context.input(0), context.input(2));
    apply(BinaryOp::kMaximum, y, context.input(1));
  }
};

class Select : public BroadcastKernel {
 public:
  explicit Select(const NodeView& node) : broadcasts_(node.op == op::kSelectV2) {}

 private:
  bool Plan(const KernelContext& context) override {
    Shape condition = context.input(0).shape();
    const Shape& a = context.input(1).shape();
    const Shape& b = context.input(2).shape();
    if (!broadcasts_) {
      const bool picks_rows = a.rank() > 1 && condition == Shape{a[0]};
      if (a != b || (condition.rank() != 0 && !picks_rows && condition != a)) return false;
      while (condition.rank() < a.rank()) condition.push_back(1);
    }
    shape_ = BroadcastShapes(condition, BroadcastShapes(a, b));
    return PlanLayout({&condition, &a, &b});
  }

  void Launch(KernelContext& context) override {
    Tensor& y = context.AllocateOrReuse(0, shape_, {1, 2});
    Launched(LaunchSelect(StreamOf(context), DTypeSize(y.dtype()), layout_, context.input(0).raw_data(),
                          context.input(1).raw_data(), context.input(2).raw_data(), y.raw_data()));
  }

  bool broadcasts_;
};

template <class K, auto kOps>
void AddOps(KernelTable& kernels) {
  const KernelFactory make = [](const NodeView& node) -> Prepared {
    const auto code = FindOp(kOps(), node.op);
    return code ? Prepared(std::make_unique<K>(node, *code)) : Decline("it has no formula");
  };
  for (const auto& op : kOps()) kernels.Add(op.id.name, make, Traits("cuda", op.types));
}

}  // namespace

void RegisterElementwiseKernels(KernelTable& kernels) {
  AddOps<Unary, UnaryOps>(kernels);
  AddOps<Binary, BinaryOps>(kernels);
  const KernelTraits reals = Traits("cuda", kRealElements);
  kernels.Add<BiasAdd>("BiasAdd", reals);
  kernels.Add<AddN>("AddN", reals);
  kernels.Add<ClipByValue>("ClipByValue", reals);
  for (const char* op : {"Select", "SelectV2"}) kernels.Add<Select>(op, Traits("cuda", kWordElements));
  KernelTraits cast = Traits("cuda", kOrderedElements | TypeSet{DType::kUInt64});
  cast.type_attr = "SrcT";
  kernels.Add("Cast", MakeCast, cast);
}

}  // namespace tfmini::gpu
