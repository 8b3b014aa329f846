#include "kernels/cpu/math/matmul.h"

#include <algorithm>

#include "core/cast.h"
#include "core/threads.h"
#include "kernels/cpu/math/gemm.h"
#include "kernels/cpu/math/register.h"

namespace tfmini {
namespace {

constexpr auto kGemmTypes = kFloatTypes + kComplexTypes + kIndexTypes;

// The type in which a product of type `dtype` is computed. Integers wrap, so any that is as wide will do.
DType GemmType(DType dtype) {
  if (IsHalf(dtype)) return DType::kFloat32;
  if (IsInteger(dtype)) return DTypeSize(dtype) == 8 ? DType::kInt64 : DType::kInt32;
  return dtype;
}

// a, b and c have one of kGemmTypes.
void Multiply(const MatMulSpec& spec, const MatMulDims& dims, const Tensor& a, const Tensor& b, Tensor& c) {
  if (c.size() == 0) return;
  int64_t count = c.size() / (dims.m * dims.n);
  int64_t m = dims.m;
  if (!spec.transpose_a && b.size() == dims.k * dims.n) m *= std::exchange(count, 1);  // One tall product.
  const int64_t a_stride = a.dim(a.rank() - 1);
  const int64_t b_stride = b.dim(b.rank() - 1);
  const auto multiply = [&](int64_t begin, int64_t end) {
    Dispatch(kGemmTypes, c.dtype(), [&]<class T>() {
      for (int64_t i = begin; i < end; ++i) {
        Gemm<T>(m, dims.n, dims.k, {a.data<T>() + dims.MatrixOfA(i) * m * dims.k, a_stride, spec.transpose_a},
                {b.data<T>() + dims.MatrixOfB(i) * dims.k * dims.n, b_stride, spec.transpose_b},
                c.data<T>() + i * m * dims.n, dims.n);
      }
    });
  };
  // With few matrices, Gemm shares out the work of each.
  if (count == 1 || count < MaxThreads()) return multiply(0, count);
  ParallelFor(count, static_cast<double>(m * dims.n) * static_cast<double>(dims.k) / 8 + 100, multiply);
}

class MatMul : public Kernel {
 public:
  explicit MatMul(const NodeView& node) : spec_(MatMulSpec::Parse(node)) {}

  void Run(KernelContext& context) override {
    const Tensor& a = context.input(0);
    const Tensor& b = context.input(1);
    const DType dtype = context.output_type(0);
    if (spec_.batched && IsComplex(dtype)) {
      context.SetOutput(0, MatrixProduct(spec_, spec_.transpose_a ? Conjugated(a) : a,
                                         spec_.transpose_b ? Conjugated(b) : b, dtype, context.arena()));
    } else {
      context.SetOutput(0, MatrixProduct(spec_, a, b, dtype, context.arena()));
    }
  }

 private:
  MatMulSpec spec_;
};

}  // namespace

Tensor Conjugated(const Tensor& x) {
  if (!IsComplex(x.dtype())) return x;
  Tensor y = x.Clone();
  Dispatch(kComplexTypes, y.dtype(),
           [&]<class T>() { std::for_each_n(y.data<T>(), y.size(), [](T& z) { z = std::conj(z); }); });
  return y;
}

Tensor MatrixProduct(const MatMulSpec& spec, const Tensor& a, const Tensor& b, DType dtype, Arena* arena) {
  const MatMulDims dims = spec.Dims(a.shape(), b.shape());
  const DType type = GemmType(dtype);
  Tensor product = AllocateTensor(type, dims.output, arena);
  if (a.dtype() == type && b.dtype() == type && dtype == type) {
    Multiply(spec, dims, a, b, product);
    return product;
  }
  Multiply(spec, dims, CastTensor(a, type, arena), CastTensor(b, type, arena), product);
  return CastTensor(product, dtype, arena);
}

void RegisterMatMulKernels(KernelTable& kernels) {
  constexpr TypeSet kTypes = kNumberTypes + kHalfTypes;
  kernels.Add<MatMul>("MatMul", {.types = kTypes});
  kernels.Add<MatMul>("BatchMatMulV2", {.types = kTypes});
  kernels.Add<MatMul>("BatchMatMulV3", {.types = kTypes, .type_attr = "Tout"});
  kernels.Add<MatMul>("SparseMatMul", {.types = {DType::kFloat32, DType::kBFloat16}, .type_attr = "Ta"});
}

}  // namespace tfmini
