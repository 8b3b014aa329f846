// Decompositions of real matrices, in double precision. They take the steps that TensorFlow's take for small matrices,
// so that the vectors' signs mostly agree too.
#include <Eigen/Eigenvalues>
#include <Eigen/SVD>
#include <limits>
#include <numeric>

#include "core/cast.h"
#include "kernels/cpu/math/register.h"
#include "kernels/cpu/math/solvers-inl.h"

namespace tfmini {
namespace {

using Matrix = WorkMatrix<double>;

// A = Q R, or with pivoting the same for A's columns in `order`. Eigen's own classes take several times as long to
// compile.
class Reflections {
 public:
  Reflections(Matrix a, bool pivots) : packed_(std::move(a)), order_(packed_.cols()) {
    std::iota(order_.begin(), order_.end(), 0);
    for (int64_t k = 0; k < std::min(packed_.rows(), packed_.cols()); ++k) {
      if (pivots) Pivot(k);
      double diagonal = 0;
      packed_.col(k).tail(packed_.rows() - k).makeHouseholderInPlace(factors_.emplace_back(), diagonal);
      packed_(k, k) = diagonal;
      Reflect(k, packed_, k + 1);
    }
  }

  Matrix R(int64_t rows) const { return packed_.topRows(rows).triangularView<Eigen::Upper>(); }

  // Q times the matrix of `columns` columns that is `corner` at the top left and the identity elsewhere.
  Matrix Q(int64_t columns, const Matrix& corner = {}) const {
    Matrix q = Matrix::Identity(packed_.rows(), columns);
    q.topLeftCorner(corner.rows(), corner.cols()) = corner;
    for (int64_t k = std::ssize(factors_) - 1; k >= 0; --k) Reflect(k, q, 0);
    return q;
  }

  Matrix Unpivoted(const Matrix& rows) const {
    Matrix result = rows;
    for (int64_t i = 0; i < rows.rows(); ++i) result.row(order_[i]) = rows.row(i);
    return result;
  }

 private:
  void Pivot(int64_t k) {
    Eigen::Index longest = 0;
    packed_.bottomRightCorner(packed_.rows() - k, packed_.cols() - k).colwise().squaredNorm().maxCoeff(&longest);
    packed_.col(k).swap(packed_.col(k + longest));
    std::swap(order_[k], order_[k + longest]);
  }

  void Reflect(int64_t k, Matrix& x, int64_t first_column) const {
    const auto normal = packed_.col(k).tail(x.rows() - k - 1);
    for (int64_t j = first_column; j < x.cols(); ++j) {
      const double amount = factors_[k] * (x(k, j) + normal.dot(x.col(j).tail(normal.size())));
      x(k, j) -= amount;
      x.col(j).tail(normal.size()) -= amount * normal;
    }
  }

  Matrix packed_;  // R, and below it the reflections' normals without their leading 1.
  std::vector<double> factors_;
  std::vector<int64_t> order_;
};

struct SingularValues {
  SingularValues(const Matrix& a, bool full) {
    const int64_t least = std::min(a.rows(), a.cols());
    u = Matrix::Identity(a.rows(), full ? a.rows() : least);
    v = Matrix::Identity(a.cols(), full ? a.cols() : least);
    s = Matrix::Zero(least, 1);
    if (least == 0) return;
    const double scale = std::max(a.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
    if (!a.allFinite()) {
      for (Matrix* part : {&s, &u, &v}) part->fill(std::numeric_limits<double>::quiet_NaN());
    } else if (a.rows() == a.cols()) {
      OfSquare(a / scale);
    } else {
      OfOblong(a / scale, full);
    }
    s *= scale;
  }

  void OfSquare(const Matrix& a) {
    const Eigen::JacobiSVD<Matrix, Eigen::NoQRPreconditioner> svd(a, Eigen::ComputeFullU | Eigen::ComputeFullV);
    s = svd.singularValues();
    u = svd.matrixU();
    v = svd.matrixV();
  }

  void OfOblong(const Matrix& a, bool full) {
    const bool tall = a.rows() > a.cols();
    const auto upright = [tall](const Matrix& x) { return tall ? x : Matrix(x.transpose()); };
    const Reflections qr(upright(a), true);
    OfSquare(upright(qr.R(s.size())));
    (tall ? u : v) = qr.Q(full ? std::max(a.rows(), a.cols()) : s.size(), tall ? u : v);
    (tall ? v : u) = qr.Unpivoted(tall ? v : u);
  }

  Matrix s, u, v;
};

// The matrices of one input.
struct Batch {
  Batch(const KernelContext& context, int input)
      : values(CastTensor(context.input(input), DType::kFloat64, context.arena())) {
    RequireMinRank(values, 2, input == 0 ? "the matrix" : "the right-hand side");
    shape = SubShape(values.shape(), 0, values.rank() - 2);
    rows = values.dim(values.rank() - 2);
    columns = values.dim(values.rank() - 1);
  }

  Matrix operator[](int64_t i) const { return LoadMatrix(values.data<double>() + i * rows * columns, rows, columns); }

  Tensor values;
  Shape shape;
  int64_t rows = 0;
  int64_t columns = 0;
};

// `results` gives the outputs for one matrix of the batch, which have `shapes`. Further outputs are unspecified.
template <class Results>
void MapMatrices(KernelContext& context, const Batch& batch, const std::vector<Shape>& shapes, Results results) {
  bool has_elements = false;
  for (int output = 0; output < context.num_outputs(); ++output) {
    const bool used = output < std::ssize(shapes);
    ZeroElements(context.Allocate(output, used ? Concatenated(batch.shape, shapes[output]) : Shape()));
    has_elements |= used && context.output(output).size() > 0;
  }
  for (int64_t i = 0; has_elements && i < DimProduct(batch.shape, 0, batch.shape.rank()); ++i) {
    const std::vector<Matrix> parts = results(i);
    for (int output = 0; output < std::ssize(shapes); ++output) {
      const Matrix by_rows = parts[output].transpose();
      Tensor place = ViewOf(context.output(output), shapes[output], i * by_rows.size());
      CastElements(DType::kFloat64, by_rows.data(), place.dtype(), place.raw_data(), by_rows.size());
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
      const Reflections qr(a[i], false);
      return std::vector{qr.Q(inner), qr.R(inner)};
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
      const SingularValues svd(a[i], full_);
      return std::vector{svd.s, svd.u, svd.v};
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
      return std::vector<Matrix>{solver.eigenvalues(), vectors_ ? solver.eigenvectors() : Matrix()};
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
      const SingularValues svd(a[i], false);
      Matrix weights = svd.u.transpose().lazyProduct(b[i]);
      for (int64_t k = 0; k < svd.s.size(); ++k) {
        const double s = svd.s(k);
        const bool negligible = s <= svd.s(0) * epsilon * svd.s.size();
        if (negligible && fast_ && l2 == 0) Fail("matrix {} of the batch lacks full rank; regularise it", i);
        weights.row(k) *= negligible ? 0 : 1 / (s + (fast_ ? l2 / s : 0));
      }
      return std::vector<Matrix>{svd.v.lazyProduct(weights)};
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
