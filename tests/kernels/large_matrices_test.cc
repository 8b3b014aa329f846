// The blocked methods of the decompositions and the Fourier transforms, which the golden cases are too small for.
#include <gmock/gmock.h>

#include "bench/models/answers.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {
namespace {

class LargeMatrices : public ::testing::TestWithParam<DType> {
 protected:
  std::string Op(const std::string& op, std::vector<std::string> inputs, AttrMap attrs = {}) {
    return graph_.Add(op + std::to_string(graph_.def.nodes.size()), op, std::move(inputs), std::move(attrs));
  }
  std::string Times(const std::string& a, const std::string& b, const char* adjoint = nullptr) {
    return adjoint == nullptr ? Op("BatchMatMulV2", {a, b})
                              : Op("BatchMatMulV2", {a, b}, {{adjoint, Attr::Bool(true)}});
  }
  std::string Random(const Shape& shape) { return graph_.Const(RandomFloats(shape, random_).As(GetParam())); }
  std::string Diagonal(int64_t n, float value) {
    return Op("MatrixDiag", {graph_.Const(Floats(std::vector(n, value)).As(GetParam()))});
  }

  void ExpectSame(const std::string& got, const std::string& want) {
    const Ran ran = graph_.Run({}, {got, want}, {.device = "cpu", .disable = {"fold"}});
    EXPECT_LT(bench::RelativeError({ran.outputs[0]}, {ran.outputs[1]}), GetParam() == DType::kFloat64 ? 1e-12 : 1e-4)
        << got << " for " << ran.outputs[1].shape().ToString();
  }

  std::mt19937 random_{5};
  GraphBuilder graph_;
};

TEST_P(LargeMatrices, SolutionsGiveTheRightHandSideBack) {
  for (const int64_t n : {9, 41, 131, 210}) {
    // Its rows are reversed, so that the pivots matter.
    const std::string dominant = Op("AddV2", {Random({2, n, n}), Diagonal(n, 20)});
    const std::string a = Op("ReverseV2", {dominant, graph_.Const(Ints({1}))});
    const std::string b = Random({2, n, n % 7 + 1});
    ExpectSame(Times(a, Op("MatrixSolve", {a, b})), b);
    ExpectSame(Times(Op("MatrixInverse", {a}), Times(a, b)), b);
    const std::string square = Times(a, a, "adj_y");
    const std::string lower = Op("Cholesky", {square});
    ExpectSame(Times(lower, lower, "adj_y"), square);
    ExpectSame(Times(lower, Op("MatrixTriangularSolve", {lower, b})), b);
    ExpectSame(Times(lower, Op("MatrixTriangularSolve", {lower, b}, {{"adjoint", Attr::Bool(true)}}), "adj_x"), b);
    ExpectSame(Op("LogMatrixDeterminant", {a}) + ":1",
               Op("Sum", {Op("Log", {Op("MatrixDiagPart", {lower})}), graph_.Const(Ints({1}))}));
  }
}

TEST_P(LargeMatrices, FactorsAreOrthogonalAndMultiplyToTheMatrix) {
  for (const auto& [rows, columns, rank] :
       {std::array<int64_t, 3>{17, 17, 17}, {150, 70, 70}, {70, 110, 70}, {90, 90, 5}}) {
    const int64_t least = std::min(rows, columns);
    const std::string a = Times(Random({rows, rank}), Random({rank, columns}));
    for (const bool is_full : {false, true}) {
      const AttrMap attrs = {{"full_matrices", Attr::Bool(is_full)}};
      const std::string qr = Op("Qr", {a}, attrs);
      const std::string svd = Op("Svd", {a}, attrs);
      ExpectSame(Times(qr, qr + ":1"), a);
      ExpectSame(Times(qr, qr, "adj_x"), Diagonal(is_full ? rows : least, 1));
      ExpectSame(Times(svd + ":1", svd + ":1", "adj_x"), Diagonal(is_full ? rows : least, 1));
      ExpectSame(Times(svd + ":2", svd + ":2", "adj_x"), Diagonal(is_full ? columns : least, 1));
      ExpectSame(Op("Svd", {a}, {{"compute_uv", Attr::Bool(false)}}),
                 Op("TopKV2", {Op("Abs", {svd}), graph_.Const(Tensor::Scalar(static_cast<int32_t>(least)))}));
      if (!is_full) ExpectSame(Times(Op("Mul", {svd + ":1", svd}), svd + ":2", "adj_y"), a);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Types, LargeMatrices, ::testing::Values(DType::kFloat32, DType::kFloat64));

TEST(FourierLanes, AgreeWithDoublePrecision) {
  std::mt19937 random(5);
  for (const int32_t length : {2, 6, 15, 64, 400, 512, 630}) {
    const auto transforms = [length](const Tensor& x, DType complex) {
      GraphBuilder graph;
      const std::string size = graph.Const(Ints({length}));
      graph.Add("RFFT", "RFFT", {graph.Input("x", x.dtype()), size}, {{"Tcomplex", Attr::Type(complex)}});
      graph.Add("IRFFT", "IRFFT", {"RFFT", size}, {{"Treal", Attr::Type(x.dtype())}});
      graph.Add("z", "Complex", {"x", graph.Add("y", "Square", {"x"})}, {{"Tout", Attr::Type(complex)}});
      for (const char* op : {"FFT", "IFFT", "FFT2D", "IFFT2D"}) graph.Add(op, op, {"z"});
      return graph.Run({{"x", x}}, {"RFFT", "IRFFT", "FFT", "IFFT", "FFT2D", "IFFT2D"}, {.device = "cpu"}).outputs;
    };
    const Tensor x = RandomFloats({3, 20, length}, random);
    EXPECT_LT(
        bench::RelativeError(transforms(x, DType::kComplex64), transforms(x.As(DType::kFloat64), DType::kComplex128)),
        1e-6)
        << length;
  }
}

}  // namespace
}  // namespace tfmini::test
