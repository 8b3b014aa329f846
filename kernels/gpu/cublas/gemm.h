// Products of row-major matrices on cuBLAS and cuBLASLt. No matrix is empty, and every size fits an int.
#pragma once

#include <cublasLt.h>

#include <memory>

#include "kernels/gpu/operands.h"

namespace tfmini::gpu {

// c[m,n] = a[m,k] * b[k,n], after any transposition.
struct GemmSizes {
  int64_t m;
  int64_t n;
  int64_t k;
  bool transpose_a;
  bool transpose_b;
};

// Fills all the matrices of `c`. Each operand holds one matrix for each of them, or one for all.
void Gemm(const KernelContext& context, const GemmSizes& sizes, const Tensor& a, const Tensor& b, Tensor& c);

// One product plus a bias for each column and perhaps a residual. Its tensors are aligned to kLibraryAlignment.
class BiasedGemm {
 public:
  // The GELU is the one with tanh.
  BiasedGemm(const KernelContext& context, const GemmSizes& sizes, bool applies_gelu = false);

  // Whether cuBLASLt has a kernel for it.
  bool is_possible() const { return is_possible_; }
  void Run(const KernelContext& context, const Tensor& a, const Tensor& b, const Tensor& bias, const Tensor& residual,
           Tensor& c);

 private:
  template <class T>
  using Owned = std::unique_ptr<T, cublasStatus_t (*)(T*)>;
  using Layout = Owned<cublasLtMatrixLayoutOpaque_t>;

  static Layout MakeLayout(DType dtype, int64_t rows, int64_t columns, bool transposed);

  GemmSizes sizes_;
  Layout a_;
  Layout b_;
  Layout c_;
  Owned<cublasLtMatmulDescOpaque_t> product_{nullptr, cublasLtMatmulDescDestroy};
  cublasLtMatmulHeuristicResult_t choice_ = {};
  bool is_possible_ = false;
};

}  // namespace tfmini::gpu
