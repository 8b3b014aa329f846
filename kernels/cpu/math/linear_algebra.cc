// Ops on batches of square matrices, and the cross product.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/cast.h"
#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/matmul.h"
#include "kernels/cpu/math/register.h"
#include "kernels/cpu/math/scalar_ops.h"
#include "kernels/cpu/math/solvers.h"

namespace tfmini {
namespace {

constexpr TypeList<float, double, Complex128> kSolverTypes;

Shape BatchOf(const Tensor& x) { return SubShape(x.shape(), 0, x.rank() - 2); }

// Double precision, unless the matrix is float32 and so large that it would take twice as long.
DType SolverType(const Tensor& a) {
  constexpr int64_t kLargeSide = 128;
  if (IsComplex(a.dtype())) return DType::kComplex128;
  return a.dtype() == DType::kFloat32 && a.dim(a.rank() - 1) >= kLargeSide ? DType::kFloat32 : DType::kFloat64;
}

Tensor Matrices(const KernelContext& context, int input) {
  const Tensor& x = context.input(input);
  RequireMinRank(x, 2, input == 0 ? "the matrix" : "the right-hand side");
  return CastTensor(x, SolverType(context.input(0)), context.arena());
}

Tensor SquareMatrices(const KernelContext& context, bool adjoint = false) {
  Tensor a = Matrices(context, 0);
  if (a.dim(a.rank() - 1) != a.dim(a.rank() - 2)) Fail("matrices of shape {} are not square", a.shape());
  if (!adjoint) return a;
  Shape permutation = a.shape();
  std::iota(permutation.begin(), permutation.end(), 0);
  std::swap(permutation[a.rank() - 1], permutation[a.rank() - 2]);
  return Conjugated(Transposed(a, permutation, context.arena()));
}

void SetResult(KernelContext& context, int output, const Tensor& value) {
  context.SetOutput(output, CastTensor(value, context.output_type(output), context.arena()));
}

enum class Structure : uint8_t { kGeneral, kLower, kUpper };

// The batches broadcast, and the solutions have the shape of a * b.
void SolveAll(KernelContext& context, const Tensor& a, Structure structure, const Tensor& b) {
  const MatMulDims dims = MatMulSpec{.batched = true}.Dims(a.shape(), b.shape());
  Tensor solutions = context.Scratch(a.dtype(), dims.output);
  const int64_t size = dims.m * dims.n;
  Dispatch(kSolverTypes, a.dtype(), [&]<class T>() {
    for (int64_t i = 0; i * size < solutions.size(); ++i) {
      const T* matrix = a.data<T>() + dims.MatrixOfA(i) * dims.m * dims.m;
      const T* right = b.data<T>() + dims.MatrixOfB(i) * size;
      T* x = solutions.data<T>() + i * size;
      if (structure != Structure::kGeneral) {
        Solvers<T>::SolveTriangular(matrix, dims.m, structure == Structure::kLower, right, dims.n, x);
      } else if (!Solvers<T>::Solve(matrix, dims.m, right, dims.n, x)) {
        Fail("matrix {} of the batch is not invertible", i);
      }
    }
  });
  SetResult(context, 0, solutions);
}

class MatrixInverse : public Kernel {
 public:
  explicit MatrixInverse(const NodeView& node) : adjoint_(node.attrs.Bool("adjoint")) {}

  void Run(KernelContext& context) override {
    const Tensor a = SquareMatrices(context, adjoint_);
    if (a.size() == 0) return SetResult(context, 0, a);
    const int64_t n = a.dim(a.rank() - 1);
    Tensor identity = context.Scratch(DType::kFloat32, {n, n});
    ZeroElements(identity);
    for (int64_t i = 0; i < n; ++i) identity.data<float>()[i * n + i] = 1;
    SolveAll(context, a, Structure::kGeneral, CastTensor(identity, a.dtype(), context.arena()));
  }

 private:
  bool adjoint_;
};

// MatrixSolve and MatrixTriangularSolve.
class MatrixSolve : public Kernel {
 public:
  explicit MatrixSolve(const NodeView& node) : adjoint_(node.attrs.Bool("adjoint")) {
    if (node.attrs.Has("lower"))
      structure_ = node.attrs.Bool("lower") != adjoint_ ? Structure::kLower : Structure::kUpper;
  }

  void Run(KernelContext& context) override {
    const Tensor a = SquareMatrices(context, adjoint_);
    const Tensor b = Matrices(context, 1);
    if (structure_ == Structure::kGeneral && BatchOf(a) != BatchOf(b)) {
      Fail("the batch dimensions of {} and {} differ", a.shape(), b.shape());
    }
    SolveAll(context, a, structure_, b);
  }

 private:
  bool adjoint_;
  Structure structure_ = Structure::kGeneral;
};

// With two outputs, they are the sign and the logarithm of the magnitude.
void Determinant(KernelContext& context) {
  const Tensor a = SquareMatrices(context);
  const int64_t n = a.dim(a.rank() - 1);
  const bool logarithmic = context.num_outputs() == 2;
  Tensor factors = context.Scratch(a.dtype(), BatchOf(a));
  Tensor logs = context.Scratch(DType::kFloat64, BatchOf(a));
  Dispatch(kSolverTypes, a.dtype(), [&]<class T>() {
    for (int64_t i = 0; i < logs.size(); ++i) {
      T sign = 1;
      const double log = n == 0 ? 0 : Solvers<T>::LogDeterminant(a.data<T>() + i * n * n, n, sign);
      factors.data<T>()[i] = logarithmic ? sign : sign * static_cast<decltype(std::abs(sign))>(std::exp(log));
      logs.data<double>()[i] = log;
    }
  });
  SetResult(context, 0, factors);
  if (logarithmic) SetResult(context, 1, logs);
}

// As in TensorFlow 2, a matrix that is not positive definite gives a triangle of NaNs.
void Cholesky(KernelContext& context) {
  const Tensor a = SquareMatrices(context);
  const int64_t n = a.dim(a.rank() - 1);
  Tensor factors = context.Scratch(a.dtype(), a.shape());
  Dispatch(kSolverTypes, a.dtype(), [&]<class T>() {
    for (int64_t first = 0; first < a.size(); first += n * n) {
      T* l = factors.data<T>() + first;
      if (Solvers<T>::Cholesky(a.data<T>() + first, n, l)) continue;
      for (int64_t i = 0; i < n * n; ++i) l[i] = i % n <= i / n ? std::numeric_limits<float>::quiet_NaN() : 0;
    }
  });
  SetResult(context, 0, factors);
}

void Lu(KernelContext& context) {
  const Tensor a = SquareMatrices(context);
  const int64_t n = a.dim(a.rank() - 1);
  Tensor factors = context.Scratch(a.dtype(), a.shape());
  Tensor orders = context.Scratch(DType::kInt64, SubShape(a.shape(), 0, a.rank() - 1));
  Dispatch(kSolverTypes, a.dtype(), [&]<class T>() {
    for (int64_t i = 0; i * n * n < a.size(); ++i) {
      if (!Solvers<T>::Factor(a.data<T>() + i * n * n, n, factors.data<T>() + i * n * n,
                              orders.data<int64_t>() + i * n)) {
        Fail("matrix {} of the batch is not invertible", i);
      }
    }
  });
  SetResult(context, 0, factors);
  SetResult(context, 1, orders);
}

void Cross(KernelContext& context) {
  RequireSameShape(context, 0, 1);
  const Shape& shape = context.input(0).shape();
  if (shape.rank() == 0 || shape[shape.rank() - 1] != 3) Fail("the inputs' shape {} does not end in 3", shape);
  Tensor& output = context.Allocate(0, shape);
  Dispatch(kWideRealTypes, output.dtype(), [&]<class T>() {
    const T* a = context.input(0).data<T>();
    const T* b = context.input(1).data<T>();
    T* y = output.data<T>();
    for (int64_t i = 0; i < output.size(); ++i) {
      const int64_t j = i - i % 3 + (i + 1) % 3;
      const int64_t k = i - i % 3 + (i + 2) % 3;
      y[i] = Minus()(Times()(a[j], b[k]), Times()(a[k], b[j]));
    }
  });
}

}  // namespace

void RegisterLinearAlgebraKernels(KernelTable& kernels) {
  const KernelTraits traits{.types = kFloatAndComplexTypes + kHalfTypes};
  kernels.Add<MatrixInverse>("MatrixInverse", traits);
  kernels.Add<MatrixSolve>("MatrixSolve", traits);
  kernels.Add<MatrixSolve>("MatrixTriangularSolve", traits);
  kernels.Add("MatrixDeterminant", Determinant, traits);
  kernels.Add("LogMatrixDeterminant", Determinant, traits);
  kernels.Add("Cholesky", Cholesky, traits);
  kernels.Add("Lu", Lu, traits);
  kernels.Add("Cross", Cross, ElementwiseTraits(kWideRealTypes));
}

}  // namespace tfmini
