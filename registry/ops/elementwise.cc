// The ops that compute each element of their result from the same place in their inputs.
#include <algorithm>

#include "registry/ops/activation.h"
#include "registry/ops/rules.h"

namespace tfmini {
namespace {

Dim Arithmetic(const Op& op, const Dim& a, const Dim& b) {
  if (op == op::kAddV2) return a + b;
  if (op == op::kSub) return a - b;
  if (op == op::kMul) return a * b;
  const std::optional<int64_t> x = a.number();
  const std::optional<int64_t> y = b.number();
  if (op == op::kMaximum || op == op::kMinimum) {
    const std::optional<int64_t> lead = (a - b).number();
    return !lead ? Dim() : (*lead > 0) == (op == op::kMaximum) ? a : b;
  }
  const bool are_plain = x && y && *x >= 0 && *y > 0;
  if (op == op::kFloorDiv || op == op::kDiv) return are_plain ? Dim(*x / *y) : a / b;
  return (op == op::kFloorMod || op == op::kMod) && are_plain ? Dim(*x % *y) : Dim();
}

// Integer arithmetic on shapes is followed too.
void Binary(RuleContext& context) {
  Broadcasts(context);
  const Dims& a = context.input(0).values;
  const Dims& b = context.input(1).values;
  if (a.empty() || b.empty() || (a.size() > 1 && b.size() > 1 && context.ShapeOf(0) != context.ShapeOf(1))) return;
  for (size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
    context.output(0).values.push_back(Arithmetic(context.node.op, a[i % a.size()], b[i % b.size()]));
  }
}

// Without the error, shapes that do not broadcast give a scalar.
void Equality(RuleContext& context) {
  const auto is_settled = [&](int i) { return Product(context.ShapeOf(i)).number().has_value(); };
  const bool must_broadcast =
      !context.attrs.Has("incompatible_shape_error") || context.attrs.Bool("incompatible_shape_error");
  if (must_broadcast || (is_settled(0) && is_settled(1)) || context.input(0).rank() == 0 ||
      context.input(1).rank() == 0) {
    Broadcasts(context);
  }
}

constexpr OpInfo UnaryOp(uint32_t traits = 0) { return {Like<0>, traits, "x"}; }
constexpr OpInfo BinaryOp(uint32_t traits = 0) { return {Binary, traits, "b"}; }
constexpr OpInfo ActivationOp(Activation activation, uint32_t traits = 0) {
  return {.rule = Like<0>, .traits = kChains | traits, .axes = "x", .activation = activation};
}

}  // namespace

void AddElementWiseOps(OpRecords& ops) {
  ops.Add("Neg Reciprocal Square", UnaryOp(kChains | kArithmetic));
  ops.Add("Abs BesselJ0 Erf Erfc Exp Floor Log Log1p Rsqrt Selu Softplus Sqrt", UnaryOp(kChains));
  ops.Add(
      "Acos Acosh Angle Asin Asinh Atan Atanh BesselI0 BesselI0e BesselI1 BesselI1e Ceil ComplexAbs Conj Cos Cosh "
      "Digamma Erfinv Expm1 Imag Invert IsFinite IsInf IsNan Lgamma LogicalNot Ndtri PopulationCount Real "
      "Rint Round Sign Sin Sinh Softsign Tan",
      UnaryOp());
  ops.Add("OnesLike ZerosLike", UnaryOp(kRearranges));
  ops.Add("Bucketize CheckNumerics CheckNumericsV2 DataFormatDimMap DeepCopy", {Like<0>});
  ops.Add("Cast", {[](RuleContext& c) { c.Set(0, c.ShapeOf(0), c.input(0).values); }, 0, "x"});

  ops.Add("Relu", ActivationOp(Activation::kRelu));
  ops.Add("Relu6", ActivationOp(Activation::kRelu6));
  ops.Add("LeakyRelu", ActivationOp(Activation::kLeakyRelu));
  ops.Add("Elu", ActivationOp(Activation::kElu));
  ops.Add("Sigmoid", ActivationOp(Activation::kSigmoid));
  ops.Add("Tanh", ActivationOp(Activation::kTanh));
  ops.Add("_GeluTanh", ActivationOp(Activation::kGeluTanh, kInternal));
  ops.Add("_GeluErf", ActivationOp(Activation::kGeluErf, kInternal));
  ops.Add("_Swish", ActivationOp(Activation::kSwish, kInternal));
  ops.Add("_HardSwish", ActivationOp(Activation::kHardSwish, kInternal));

  ops.Add("AddV2 Div Mul RealDiv Sub", BinaryOp(kChains | kArithmetic));
  ops.Add("Pow", BinaryOp(kArithmetic));
  ops.Add("Maximum Minimum SquaredDifference", BinaryOp(kChains));
  ops.Add(
      "Add Atan2 BitwiseAnd BitwiseOr BitwiseXor Complex DivNoNan FloorDiv FloorMod Greater GreaterEqual Igamma "
      "Igammac LeftShift Less LessEqual LogicalAnd LogicalOr Mod MulNoNan NextAfter Polygamma RightShift TruncateDiv "
      "TruncateMod Xdivy Xlog1py Xlogy Zeta",
      BinaryOp());
  ops.Add("Equal NotEqual", {Equality});
  ops.Add("BiasAdd", {Like<0>, kChains});
  ops.Add("SelectV2", {Broadcasts, kRearranges, "b"});
  ops.Add("Betainc", {Broadcasts});
  ops.Add("Select", {Alike<1>, kRearranges});
  ops.Add("ClipByValue", {Broadcasts, kContinuous, "xss"});
  ops.Add("AddN", {Alike<0>, kContinuous, "x"});
  ops.Add("AccumulateNV2 ApproximateEqual", {Alike<0>});
  ops.Add(
      "EluGrad LeakyReluGrad ReciprocalGrad Relu6Grad ReluGrad RsqrtGrad SeluGrad SigmoidGrad SoftplusGrad "
      "SoftsignGrad SqrtGrad TanhGrad",
      {Alike<0>});

  ops.Add(
      "Dequantize FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel "
      "QuantizeAndDequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4",
      {Like<0>});
  ops.Add("FakeQuantWithMinMaxArgsGradient FakeQuantWithMinMaxVarsGradient FakeQuantWithMinMaxVarsPerChannelGradient",
          {[](RuleContext& c) { c.Set(0, c.ShapeOf(1)); }});
  ops.Add("BoostedTreesBucketize", {Ranks<1>});
  ops.Add("QuantizeV2", {[](RuleContext& c) { c.Set(0, c.ShapeOf(0)); }});
  ops.Add("QuantizeDownAndShrinkRange QuantizedBiasAdd QuantizedRelu QuantizedRelu6 QuantizedReluX Requantize",
          {Quantized<Like<0>>});
  ops.Add("QuantizedAdd QuantizedMul", {Quantized<Broadcasts>});
  ops.Add("RequantizationRange", {Scalars});
}

}  // namespace tfmini
