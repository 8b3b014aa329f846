#include <algorithm>

#include "core/cast.h"
#include "core/threads.h"
#include "kernels/cpu/math/gemm.h"
#include "kernels/cpu/math/register.h"
#include "registry/matmul_spec.h"

namespace tfmini {
namespace {

constexpr auto kGemmTypes = kFloatTypes + kComplexTypes + kIndexTypes;

// The type in which a product of type `dtype` is computed. Integers wrap, so any that is as wide will do.
DType GemmType(DType dtype) {
  if (IsHalf(dtype)) return DType::kFloat32;
  if (IsInteger(dtype)) return DTypeSize(dtype) == 8 ? DType::kInt64 : DType::kInt32;
  return dtype;
}

Tensor Conjugated(const Tensor& x) {
  Tensor y = x.Clone();
  Dispatch(kComplexTypes, y.dtype(),
           [&]<class T>() { std::for_each_n(y.data<T>(), y.size(), [](T& z) { z = std::conj(z); }); });
  return y;
}

class MatMul : public Kernel {
 public:
  explicit MatMul(const NodeView& node) : spec_(MatMulSpec::Parse(node)), type_(GemmType(node.output_types[0])) {}

  void Run(KernelContext& context) override {
    const Tensor& a = context.input(0);
    const Tensor& b = context.input(1);
    const MatMulDims dims = spec_.Dims(a.shape(), b.shape());
    if (a.dtype() == type_ && b.dtype() == type_ && context.output_type(0) == type_ && !IsComplex(type_)) {
      return Multiply(dims, a, b, context.Allocate(0, dims.output));
    }
    Tensor product = context.Scratch(type_, dims.output);
    Multiply(dims, Factor(a, spec_.transpose_a, context), Factor(b, spec_.transpose_b, context), product);
    context.SetOutput(0, CastTensor(product, context.output_type(0), context.arena()));
  }

 private:
  Tensor Factor(const Tensor& x, bool transposed, const KernelContext& context) const {
    const Tensor factor = CastTensor(x, type_, context.arena());
    return transposed && spec_.batched && IsComplex(type_) ? Conjugated(factor) : factor;
  }

  void Multiply(const MatMulDims& dims, const Tensor& a, const Tensor& b, Tensor& c) const {
    if (c.size() == 0) return;
    int64_t count = c.size() / (dims.m * dims.n);
    int64_t m = dims.m;
    if (!spec_.transpose_a && b.size() == dims.k * dims.n) m *= std::exchange(count, 1);  // One tall product.
    const int64_t a_stride = a.dim(a.rank() - 1);
    const int64_t b_stride = b.dim(b.rank() - 1);
    const auto multiply = [&](int64_t begin, int64_t end) {
      Dispatch(kGemmTypes, type_, [&]<class T>() {
        for (int64_t i = begin; i < end; ++i) {
          Gemm<T>(m, dims.n, dims.k, {a.data<T>() + dims.MatrixOfA(i) * m * dims.k, a_stride, spec_.transpose_a},
                  {b.data<T>() + dims.MatrixOfB(i) * dims.k * dims.n, b_stride, spec_.transpose_b},
                  c.data<T>() + i * m * dims.n, dims.n);
        }
      });
    };
    // With few matrices, Gemm shares out the work of each.
    if (count == 1 || count < MaxThreads()) return multiply(0, count);
    ParallelFor(count, static_cast<double>(m * dims.n) * static_cast<double>(dims.k) / 8 + 100, multiply);
  }

  MatMulSpec spec_;
  DType type_;
};

}  // namespace

void RegisterMatMulKernels(KernelTable& kernels) {
  constexpr TypeSet kTypes = kNumberTypes + kHalfTypes;
  kernels.Add<MatMul>("MatMul", {.types = kTypes});
  kernels.Add<MatMul>("BatchMatMulV2", {.types = kTypes});
  kernels.Add<MatMul>("BatchMatMulV3", {.types = kTypes, .type_attr = "Tout"});
  kernels.Add<MatMul>("SparseMatMul", {.types = {DType::kFloat32, DType::kBFloat16}, .type_attr = "Ta"});
}

}  // namespace tfmini
