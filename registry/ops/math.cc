// Elementwise ops, reductions and products.
#include <algorithm>

#include "core/errors.h"
#include "ir/facts.h"
#include "registry/ops/matmul_spec.h"

namespace tfmini {
namespace {

constexpr std::string_view kShapeKeepingOps =
    "Abs Acos Acosh Angle Asin Asinh Atan Atanh Ceil ComplexAbs Conj Cos Cosh Digamma Erf Erfc Erfinv Exp Expm1 Floor "
    "Imag Invert IsFinite IsInf IsNan Lgamma Log Log1p LogicalNot Neg Real Reciprocal Rint Round Rsqrt Sigmoid Sign "
    "Sin Sinh Sqrt Square Tan Tanh Elu LeakyRelu Relu Relu6 Selu Softplus Softsign Softmax LogSoftmax LRN BiasAdd "
    "ZerosLike OnesLike CheckNumerics Cumsum Cumprod ReverseV2 ReverseSequence Roll MatrixBandPart MatrixInverse "
    "Cholesky InvertPermutation Bucketize RandomShuffle TensorScatterUpdate TensorScatterAdd MaxPoolGrad FFT IFFT "
    "FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel QuantizeAndDequantizeV2 "
    "QuantizeAndDequantizeV3 QuantizeAndDequantizeV4 Dequantize AdjustContrastv2 AdjustHue AdjustSaturation RGBToHSV "
    "HSVToRGB DrawBoundingBoxes AsString StringToNumber StringLower StringUpper StringStrip StringLength "
    "StringToHashBucket StringToHashBucketFast StringToHashBucketStrong RegexReplace StaticRegexReplace EncodeBase64 "
    "DecodeBase64 _GeluTanh _GeluErf _Swish _HardSwish";

constexpr std::string_view kBroadcastingOps =
    "AddV2 Sub Mul Div RealDiv DivNoNan MulNoNan FloorDiv FloorMod Mod TruncateDiv TruncateMod Maximum Minimum Pow "
    "SquaredDifference Atan2 Xdivy Xlogy Xlog1py Complex Equal NotEqual Less LessEqual Greater GreaterEqual "
    "LogicalAnd LogicalOr BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift SelectV2";

MaybeInt Arithmetic(std::string_view op, MaybeInt a, MaybeInt b) {
  if (!a || !b) return std::nullopt;
  if (op == "AddV2") return CheckedAdd(*a, *b);
  if (op == "Sub") return CheckedAdd(*a, CheckedMul(*b, -1));
  if (op == "Mul") return CheckedMul(*a, *b);
  if (op == "Maximum") return std::max(*a, *b);
  if (op == "Minimum") return std::min(*a, *b);
  if (*a < 0 || *b <= 0) return std::nullopt;
  if (op == "FloorDiv" || op == "Div") return *a / *b;
  if (op == "FloorMod" || op == "Mod") return *a % *b;
  return std::nullopt;
}

void Elementwise(RuleContext& context) {
  // Without that error, shapes that do not broadcast give a scalar.
  const bool lenient = context.attrs.Has("incompatible_shape_error") && !context.attrs.Bool("incompatible_shape_error");
  PartialShape shape = Shape();
  for (int i = 0; i < context.num_inputs(); ++i) shape = Broadcast(shape, context.ShapeOf(i));
  const auto is_settled = [&](int i) { return IsFullyKnown(context.ShapeOf(i)); };
  if (lenient && !(is_settled(0) && is_settled(1)) && context.ShapeOf(0) != Shape() && context.ShapeOf(1) != Shape()) {
    return;
  }
  context.Set(0, shape);
  const MaybeInts& a = context.input(0).values;
  const MaybeInts& b = context.input(1).values;
  if (a.empty() || b.empty() || (a.size() > 1 && b.size() > 1 && context.ShapeOf(0) != context.ShapeOf(1))) return;
  MaybeInts values;
  for (size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
    values.push_back(Arithmetic(context.node.op, a[i % a.size()], b[i % b.size()]));
  }
  context.Set(0, shape, values);
}

void Reduce(RuleContext& context) {
  const Shape& input = context.Dims(0);
  const bool keep = context.attrs.Bool("keep_dims");
  if (keep) context.Set(0, FilledShape(input.rank(), kUnknown));
  std::vector<bool> reduced(input.rank());
  for (const int64_t axis : context.Ints(1)) reduced[NormalizeAxis(axis, input.rank())] = true;
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (keep || !reduced[axis]) shape.push_back(reduced[axis] ? 1 : input[axis]);
  }
  context.Set(0, shape);
  if (context.node.op != "Prod" || context.input(0).values.empty() || ElementCount(shape) != 1) return;
  MaybeInt product = 1;
  for (const MaybeInt factor : context.input(0).values) product = Arithmetic("Mul", product, factor);
  context.Set(0, shape, {product});
}

void ArgReduce(RuleContext& context) {
  const Shape& shape = context.Dims(0);
  context.Set(0, WithAxisRemoved(shape, NormalizeAxis(context.Int(1), shape.rank())));
}

void TopK(RuleContext& context) {
  Shape shape = context.Dims(0);
  shape[NormalizeAxis(-1, shape.rank())] = context.Value(1).value_or(kUnknown);
  context.SetAll(shape);
}

void Range(RuleContext& context) {
  constexpr int64_t kMostListed = 16;
  context.Set(0, Shape{kUnknown});
  const int64_t start = context.Int(0);
  const int64_t step = context.Int(2);
  const int64_t span = CheckedAdd(context.Int(1), CheckedMul(start, -1));
  if (span < 0 || step <= 0) return;
  const int64_t count = CeilDiv(span, step);
  MaybeInts values;
  for (int64_t i = 0; count <= kMostListed && i < count; ++i) values.emplace_back(start + i * step);
  context.Set(0, Shape{count}, values);
}

void MatMul(RuleContext& context) {
  const Shape a = context.attrs.Has(kAnyRankAttr) ? context.Dims(0) : context.Dims(0, 2);
  const Shape rows = WithAxisRemoved(a, context.attrs.Bool("transpose_a") ? 0 : NormalizeAxis(-1, a.rank()));
  context.Set(0, Concatenated(rows, {context.Dims(1, 2)[context.attrs.Bool("transpose_b") ? 0 : 1]}));
}

void BatchMatMul(RuleContext& context) {
  const Shape& a = context.Dims(0);
  const Shape& b = context.Dims(1);
  const int a_batch = NormalizeAxis(-2, a.rank());
  const int b_batch = NormalizeAxis(-2, b.rank());
  const Shape matrix{a[a_batch + (context.attrs.Bool("adj_x") ? 1 : 0)],
                     b[b_batch + (context.attrs.Bool("adj_y") ? 0 : 1)]};
  if (const PartialShape batch = Broadcast(SubShape(a, 0, a_batch), SubShape(b, 0, b_batch))) {
    context.Set(0, Concatenated(*batch, matrix));
  }
}

// For equations with no ellipsis. Operands may broadcast, so only a dimension other than 1 settles a label.
void Einsum(RuleContext& context) {
  const std::string& equation = context.attrs.String("equation");
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos || equation.find_first_of(". ") != std::string::npos) return;
  std::map<char, PartialShape> dims;
  for (size_t start = 0, input = 0; start < arrow; ++input) {
    const size_t end = std::min(equation.find(',', start), arrow);
    const Shape shape = context.Dims(static_cast<int>(input), static_cast<int>(end - start));
    for (int axis = 0; axis < shape.rank(); ++axis) {
      PartialShape& dim = dims.try_emplace(equation[start + axis], Shape{1}).first->second;
      dim = Broadcast(dim, Shape{shape[axis]});
    }
    start = end + 1;
  }
  Shape shape;
  for (const char label : equation.substr(arrow + 2)) shape.push_back(ElementCount(dims.at(label)));
  context.Set(0, shape);
}

// Inputs from `first` on have the output's shape.
void Alike(RuleContext& context, int first) {
  PartialShape shape;
  for (int i = first; i < context.num_inputs(); ++i) shape = Both(shape, context.ShapeOf(i));
  context.Set(0, shape);
}

}  // namespace

void AddMathRules(ShapeRules& rules) {
  rules.Add(kShapeKeepingOps, [](RuleContext& context) { context.Set(0, context.ShapeOf(0)); });
  rules.Add("Cast", [](RuleContext& context) { context.Set(0, context.ShapeOf(0), context.input(0).values); });
  rules.Add(kBroadcastingOps, Elementwise);
  rules.Add("AddN ReluGrad Relu6Grad SigmoidGrad TanhGrad", [](RuleContext& context) { Alike(context, 0); });
  rules.Add("Select", [](RuleContext& context) { Alike(context, 1); });
  rules.Add("Sum Mean Prod Max Min All Any EuclideanNorm", Reduce);
  rules.Add("ArgMax ArgMin", ArgReduce);
  rules.Add("TopKV2", TopK);
  rules.Add("Range", Range);
  rules.Add("MatMul", MatMul);
  rules.Add("BatchMatMulV2 BatchMatMulV3", BatchMatMul);
  rules.Add("Einsum", Einsum);
  rules.Add("L2Loss ToBool EncodeJpeg StringFormat", [](RuleContext& context) { context.Set(0, Shape()); });
}

}  // namespace tfmini
