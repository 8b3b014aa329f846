// Reductions, products, linear algebra and Fourier transforms.
#include <algorithm>
#include <map>

#include "registry/ops/epilogue.h"
#include "registry/ops/rules.h"

namespace tfmini {
namespace {

void Reduce(RuleContext& context) {
  const Dims& input = context.DimsOf(0);
  const bool keep = context.attrs.Bool("keep_dims");
  if (keep) context.Set(0, Dims(input.size()));
  std::vector<bool> reduced(input.size());
  for (const int64_t axis : context.Ints(1)) reduced[AxisAmong(axis, RankOf(input))] = true;
  Dims shape;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (keep || !reduced[axis]) shape.push_back(reduced[axis] ? 1 : input[axis]);
  }
  context.Set(0, shape);
}

void Prod(RuleContext& context) {
  Reduce(context);
  const Dims& values = context.input(0).values;
  if (!values.empty() && Product(context.output(0).shape) == 1) context.output(0).values = {Product(values)};
}

void ArgReduce(RuleContext& context) {
  const Dims& shape = context.DimsOf(0);
  context.Set(0, Without(shape, AxisAmong(context.Int(1), RankOf(shape))));
}

void Range(RuleContext& context) {
  constexpr int64_t kMostListed = 16;
  context.Set(0, Dims(1));
  const Dim span = (context.Value(1) - context.Value(0)).AsSize();
  const int64_t step = context.Int(2);
  const std::optional<int64_t> length = span.number();
  if (step <= 0) return;
  if (!length) return context.Set(0, Dims{span / step});
  const int64_t count = CeilDiv(*length, step);
  Dims values;
  for (int64_t i = 0; count <= kMostListed && i < count; ++i) values.push_back(context.Value(0) + i * step);
  context.Set(0, Dims{count}, values);
}

void MatMul(RuleContext& context) {
  const Dims a = IsAnyRank(context.node) ? context.DimsOf(0) : context.DimsOf(0, 2);
  const Dims rows = Without(a, context.attrs.Bool("transpose_a") ? 0 : AxisAmong(-1, RankOf(a)));
  context.Set(0, Joined(rows, {context.DimsOf(1, 2)[context.attrs.Bool("transpose_b") ? 0 : 1]}));
}

// The leading dimensions of both inputs broadcast.
void SetMatrices(RuleContext& context, const Dims& matrix) {
  context.Set(0, Joined(Broadcast(WithTail(context, 0, 2, {}), WithTail(context, 1, 2, {})).value_or(Dims()), matrix));
}

void BatchMatMul(RuleContext& context) {
  SetMatrices(context, {DimAt(context, 0, context.attrs.Bool("adj_x") ? -1 : -2),
                        DimAt(context, 1, context.attrs.Bool("adj_y") ? -2 : -1)});
}

Cost BatchMatMulCost(const RuleContext& context) {
  return {GuessElements(context.ShapeOf(0), 3, 1), GuessLastDim(context.ShapeOf(0)) * GuessLastDim(context.ShapeOf(1))};
}

// As if the last axis of the first operand were summed over.
Cost EinsumCost(const RuleContext& context) {
  const MaybeDims& result = context.output(0).shape;
  return {GuessElements(result, 3, 1), GuessLastDim(context.ShapeOf(0)) * GuessLastDim(result)};
}

// Operands may broadcast. An ellipsis is a label that stands for any number of dimensions.
void Einsum(RuleContext& context) {
  std::string equation = context.attrs.String("equation");
  std::erase(equation, ' ');
  for (size_t at = 0; (at = equation.find("...", at)) != std::string::npos;) equation.erase(++at, 2);
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos) return;
  std::map<char, MaybeDims> dims = {{'.', Dims()}};
  for (size_t start = 0, input = 0; start <= arrow; ++input) {
    const std::string term = equation.substr(start, std::min(equation.find(',', start), arrow) - start);
    const auto labels = static_cast<int>(term.size());
    const int dots = static_cast<int>(std::ranges::count(term, '.'));
    const Dims shape =
        dots != 0 ? context.DimsOf(static_cast<int>(input)) : context.DimsOf(static_cast<int>(input), labels);
    if (dots > 1 || RankOf(shape) < labels - dots) return;
    int axis = 0;
    for (const char label : term) {
      const int count = label == '.' ? RankOf(shape) - labels + 1 : 1;
      MaybeDims& known = dims.try_emplace(label, Dims()).first->second;
      known = Broadcast(known, Part(shape, axis, axis + count));
      axis += count;
    }
    start += term.size() + 1;
  }
  Dims shape;
  for (const char label : equation.substr(arrow + 2)) shape = Joined(shape, dims.at(label).value_or(Dims()));
  context.Set(0, shape);
}

void Solve(RuleContext& context) { SetMatrices(context, {DimAt(context, 0, -1), DimAt(context, 1, -1)}); }

void Determinant(RuleContext& context) { context.SetAll(WithTail(context, 0, 2, {})); }

void Qr(RuleContext& context) {
  context.Set(0, WithTail(context, 0, 1, {Dim()}));
  context.Set(1, WithTail(context, 0, 2, {Dim(), DimAt(context, 0, -1)}));
}

void Eigenvalues(RuleContext& context) {
  context.Set(0, WithTail(context, 0, 1, {}));
  if (context.attrs.Bool("compute_v")) context.Set(1, context.ShapeOf(0));
}

void Svd(RuleContext& context) {
  context.Set(0, WithTail(context, 0, 2, Dims(1)));
  if (!context.attrs.Bool("compute_uv")) return;
  context.Set(1, WithTail(context, 0, 2, {DimAt(context, 0, -2), Dim()}));
  context.Set(2, WithTail(context, 0, 2, {DimAt(context, 0, -1), Dim()}));
}

// Input 1 holds the lengths of the real signal.
template <int kRank, bool kFromReal>
void RealTransform(RuleContext& context) {
  context.Set(0, WithTail(context, 0, kRank, Dims(kRank)));
  const std::vector<int64_t> lengths = context.Ints(1);
  if (lengths.size() != kRank || std::ranges::min(lengths) <= 0) return;
  Dims tail(lengths.begin(), lengths.end());
  if (kFromReal) tail.back() = lengths.back() / 2 + 1;
  context.Set(0, WithTail(context, 0, kRank, tail));
}

}  // namespace

void AddMathOps(OpRecords& ops) {
  ops.Add("Max Mean Min Sum", {Reduce, kReduces, "xa"});
  ops.Add("All Any EuclideanNorm", {Reduce, kReduces});
  ops.Add("Prod", {Prod, kReduces});
  ops.Add("ArgMax ArgMin", {ArgReduce});
  ops.Add("L2Loss ToBool", {Scalars});
  ops.Add("Cumprod Cumsum CumulativeLogsumexp", {Like<0>});
  ops.Add("Range", {Range});
  ops.Add("LinSpace", {[](RuleContext& c) { c.Set(0, Dims{c.Value(2)}); }});

  ops.Add("MatMul", {.rule = MatMul, .traits = kTakesEpilogue, .cost = WeightedCost<2>});
  ops.Add("SparseMatMul", {MatMul});
  ops.Add("QuantizedMatMul", {Quantized<MatMul>});
  ops.Add("BatchMatMulV2 BatchMatMulV3", {.rule = BatchMatMul, .traits = kBatchedProduct, .cost = BatchMatMulCost});
  ops.Add("Einsum", {.rule = Einsum, .traits = kBatchedProduct, .cost = EinsumCost});

  ops.Add("Cholesky Cross MatrixInverse", {Like<0>});
  ops.Add("MatrixSolve MatrixSolveLs MatrixTriangularSolve", {Solve});
  ops.Add("LogMatrixDeterminant MatrixDeterminant", {Determinant});
  ops.Add("Lu", {[](RuleContext& c) { c.Set(0, c.ShapeOf(0)), c.Set(1, WithTail(c, 0, 1, {})); }});
  ops.Add("Qr", {Qr});
  ops.Add("SelfAdjointEigV2", {Eigenvalues});
  ops.Add("Svd", {Svd});

  ops.Add("FFT IFFT", {.rule = Like<0>, .spatial_rank = 1});
  ops.Add("FFT2D IFFT2D", {.rule = Like<0>, .spatial_rank = 2});
  ops.Add("FFT3D IFFT3D", {.rule = Like<0>, .spatial_rank = 3});
  ops.Add("RFFT", {.rule = RealTransform<1, true>, .spatial_rank = 1});
  ops.Add("RFFT2D", {.rule = RealTransform<2, true>, .spatial_rank = 2});
  ops.Add("RFFT3D", {.rule = RealTransform<3, true>, .spatial_rank = 3});
  ops.Add("IRFFT", {.rule = RealTransform<1, false>, .spatial_rank = 1});
  ops.Add("IRFFT2D", {.rule = RealTransform<2, false>, .spatial_rank = 2});
  ops.Add("IRFFT3D", {.rule = RealTransform<3, false>, .spatial_rank = 3});
  ops.Add("FFTND IFFTND IRFFTND RFFTND", {[](RuleContext& c) { c.Set(0, Dims(c.DimsOf(0).size())); }});
}

}  // namespace tfmini
