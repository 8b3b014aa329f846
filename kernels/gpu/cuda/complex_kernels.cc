// What models do to a spectrum.
#include "kernels/gpu/cuda/broadcast_kernel.h"
#include "kernels/gpu/cuda/complex.h"
#include "kernels/gpu/cuda/register.h"

namespace tfmini::gpu {
namespace {

Element PartOf(DType dtype) {
  return dtype == DType::kComplex64 || dtype == DType::kFloat32 ? Element::kFloat32 : Element::kFloat64;
}

// The attr Tout is free to disagree with T.
bool HasOnePrecision(const KernelContext& context) {
  return PartOf(context.input(0).dtype()) == PartOf(context.output_type(0));
}

class Unary : public PlannedKernel {
 public:
  Unary(const NodeView& /*node*/, ComplexUnaryOp op) : op_(op) {}

 private:
  bool Plan(const KernelContext& context) override {
    shape_ = context.input(0).shape();
    return HasOnePrecision(context);
  }

  void Launch(KernelContext& context) override {
    Tensor& y = context.Allocate(0, shape_);
    Launched(LaunchComplexUnary(StreamOf(context), op_, PartOf(y.dtype()), y.size(), context.input(0).raw_data(),
                                y.raw_data()));
  }

  ComplexUnaryOp op_;
};

class Binary : public BroadcastKernel {
 public:
  Binary(const NodeView& /*node*/, ComplexBinaryOp op) : op_(op) {}

 private:
  bool Plan(const KernelContext& context) override { return HasOnePrecision(context) && PlanPair(context); }

  void Launch(KernelContext& context) override {
    Tensor& y = context.Allocate(0, shape_);
    Launched(LaunchComplexBinary(StreamOf(context), op_, PartOf(y.dtype()), layout_, context.input(0).raw_data(),
                                 context.input(1).raw_data(), y.raw_data()));
  }

  ComplexBinaryOp op_;
};

}  // namespace

void RegisterComplexKernels(KernelTable& kernels) {
  const KernelTraits traits = Traits("cuda complex", kComplexTypes);
  kernels.Add("Real", Make<Unary, ComplexUnaryOp::kReal>, traits);
  kernels.Add("Imag", Make<Unary, ComplexUnaryOp::kImag>, traits);
  kernels.Add("ComplexAbs", Make<Unary, ComplexUnaryOp::kAbs>, traits);
  kernels.Add("Angle", Make<Unary, ComplexUnaryOp::kAngle>, traits);
  kernels.Add("Conj", Make<Unary, ComplexUnaryOp::kConj>, traits);
  kernels.Add("Neg", Make<Unary, ComplexUnaryOp::kNeg>, traits);
  kernels.Add("AddV2", Make<Binary, ComplexBinaryOp::kAdd>, traits);
  kernels.Add("Sub", Make<Binary, ComplexBinaryOp::kSub>, traits);
  kernels.Add("Mul", Make<Binary, ComplexBinaryOp::kMul>, traits);
  kernels.Add("Complex", Make<Binary, ComplexBinaryOp::kJoin>, Traits("cuda complex", kFloatTypes));
}

}  // namespace tfmini::gpu
