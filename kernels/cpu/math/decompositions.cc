// The ops that decompose real matrices. They work in double precision.
#include <Eigen/Eigenvalues>
#include <array>

#include "core/cast.h"
#include "kernels/cpu/math/register.h"
#include "kernels/cpu/math/singular_values.h"

namespace tfmini {
namespace {

using Matrix = WorkMatrix;
using Vectors = SingularValues::Vectors;

// The matrices of one input.
struct Batch {
  Batch(const KernelContext& context, int input)
      : values(CastTensor(context.input(input), DType::kFloat64, context.arena())) {
    RequireMinRank(values, 2, input == 0 ? "the matrix" : "the right-hand side");
    shape = SubShape(values.shape(), 0, values.rank() - 2);
    rows = values.dim(values.rank() - 2);
    columns = values.dim(values.rank() - 1);
  }

  Matrix operator[](int64_t i) const {
    return Eigen::Map<const Matrix>(values.data<double>() + i * rows * columns, columns, rows).transpose();
  }

  Tensor values;
  Shape shape;
  int64_t rows = 0;
  int64_t columns = 0;
};

// The outputs for one matrix. Each may have more rows than its tensor.
using Parts = std::array<Matrix, 3>;

// It transposes a band at a time, since a fresh matrix of the whole size costs as much as a small decomposition.
void Store(const Matrix& part, Tensor place) {
  constexpr int64_t kBand = 16;
  const int64_t rows = place.size() > 0 ? place.dim(0) : 0;
  Matrix band;
  for (int64_t row = 0; row < rows; row += kBand) {
    band = part.middleRows(row, std::min(kBand, rows - row)).transpose();
    Tensor to = ViewOf(place, {band.size()}, row * band.rows());
    CastElements(DType::kFloat64, band.data(), to.dtype(), to.raw_data(), band.size());
  }
}

// `results` gives the outputs for one matrix of the batch, which have `shapes`. Further outputs are unspecified.
template <class Results>
void MapMatrices(KernelContext& context, const Batch& batch, const std::vector<Shape>& shapes, Results results) {
  bool has_elements = false;
  for (int output = 0; output < context.num_outputs(); ++output) {
    const bool used = output < std::ssize(shapes);
    context.Allocate(output, used ? Concatenated(batch.shape, shapes[output]) : Shape());
    if (!used) ZeroElements(context.output(output));
    has_elements |= used && context.output(output).size() > 0;
  }
  for (int64_t i = 0; has_elements && i < DimProduct(batch.shape, 0, batch.shape.rank()); ++i) {
    const Parts parts = results(i);
    for (int output = 0; output < std::ssize(shapes); ++output) {
      Store(parts[output], ViewOf(context.output(output), shapes[output], i * shapes[output].num_elements()));
    }
  }
}

class Qr : public Kernel {
 public:
  explicit Qr(const NodeView& node) : full_(node.attrs.Bool("full_matrices")) {}

  void Run(KernelContext& context) override {
    const Batch a(context, 0);
    const int64_t inner = full_ ? a.rows : std::min(a.rows, a.columns);
    MapMatrices(context, a, {{a.rows, inner}, {inner, a.columns}}, [&](int64_t i) {
      QrFactors qr(a[i], /*pivots=*/false);
      Parts parts = {qr.Times(inner)};
      parts[1] = std::move(qr.packed);
      parts[1].triangularView<Eigen::StrictlyLower>().setZero();
      return parts;
    });
  }

 private:
  bool full_;
};

class Svd : public Kernel {
 public:
  explicit Svd(const NodeView& node)
      : vectors_(node.attrs.Bool("compute_uv")), full_(vectors_ && node.attrs.Bool("full_matrices")) {}

  void Run(KernelContext& context) override {
    const Batch a(context, 0);
    const int64_t least = std::min(a.rows, a.columns);
    std::vector<Shape> shapes = {{least}, {a.rows, full_ ? a.rows : least}, {a.columns, full_ ? a.columns : least}};
    shapes.resize(vectors_ ? 3 : 1);
    MapMatrices(context, a, shapes, [&](int64_t i) {
      SingularValues svd(a[i], full_ ? Vectors::kFull : vectors_ ? Vectors::kThin : Vectors::kNone);
      return Parts{svd.s, std::move(svd.u), std::move(svd.v)};
    });
  }

 private:
  bool vectors_;
  bool full_;
};

// Reads the lower triangle.
class SelfAdjointEig : public Kernel {
 public:
  explicit SelfAdjointEig(const NodeView& node) : vectors_(node.attrs.Bool("compute_v")) {}

  void Run(KernelContext& context) override {
    const Batch a(context, 0);
    if (a.rows != a.columns) Fail("matrices of shape {} are not square", a.values.shape());
    std::vector<Shape> shapes = {{a.rows}, {a.rows, a.rows}};
    shapes.resize(vectors_ ? 2 : 1);
    MapMatrices(context, a, shapes, [&](int64_t i) {
      const Eigen::SelfAdjointEigenSolver<Matrix> solver(
          a[i], vectors_ ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
      if (solver.info() != Eigen::Success) Fail("the eigenvalues of matrix {} of the batch do not converge", i);
      return Parts{solver.eigenvalues(), vectors_ ? solver.eigenvectors() : Matrix()};
    });
  }

 private:
  bool vectors_;
};

// The fast form is regularised and needs full rank otherwise; the other gives the shortest solution.
class MatrixSolveLs : public Kernel {
 public:
  explicit MatrixSolveLs(const NodeView& node) : fast_(node.attrs.Bool("fast")) {}

  void Run(KernelContext& context) override {
    const Batch a(context, 0);
    const Batch b(context, 1);
    if (a.shape != b.shape || a.rows != b.rows) {
      Fail("the matrices {} and the right-hand sides {} differ before the last axis", a.values.shape(),
           b.values.shape());
    }
    RequireRank(context.input(2), 0, "l2_regularizer");
    const double l2 = RealAt(context.input(2), 0);
    if (!(l2 >= 0)) Fail("l2_regularizer is {}, but must not be negative", l2);
    const double epsilon = fast_ || context.output_type(0) == DType::kFloat64 ? 0x1p-52 : 0x1p-23;
    MapMatrices(context, a, {{a.columns, b.columns}}, [&](int64_t i) {
      const SingularValues svd(a[i], Vectors::kThin);
      Matrix weights = svd.u.transpose().lazyProduct(b[i]);
      for (int64_t k = 0; k < svd.s.size(); ++k) {
        const double s = svd.s(k);
        const bool negligible = s <= svd.s(0) * epsilon * svd.s.size();
        if (negligible && fast_ && l2 == 0) Fail("matrix {} of the batch lacks full rank; regularise it", i);
        weights.row(k) *= negligible ? 0 : 1 / (s + (fast_ ? l2 / s : 0));
      }
      return Parts{svd.v.lazyProduct(weights)};
    });
  }

 private:
  bool fast_;
};

}  // namespace

void RegisterDecompositionKernels(KernelTable& kernels) {
  const KernelTraits traits{.types = kFloatTypes + kHalfTypes, .limits = "no complex types"};
  kernels.Add<Qr>("Qr", traits);
  kernels.Add<Svd>("Svd", traits);
  kernels.Add<SelfAdjointEig>("SelfAdjointEigV2", traits);
  kernels.Add<MatrixSolveLs>("MatrixSolveLs", traits);
}

}  // namespace tfmini
