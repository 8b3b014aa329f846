// cuBLAS is column-major, so it sees every matrix transposed, and computes c' = b' * a'.
#include "kernels/gpu/cublas/gemm.h"

#include <cublas_v2.h>

#include <map>
#include <mutex>

#include "kernels/gpu/device/stream.h"

namespace tfmini::gpu {
namespace {

constexpr uint64_t kMostWorkspace = uint64_t{32} << 20;

void CheckCublas(cublasStatus_t status, std::string_view what) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message =
      fmt::format("cuBLAS failed in {}: {} ({})", what, cublasGetStatusString(status), cublasGetStatusName(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED) FailForMemory(message);
  FailInLibrary(message);
}

void CheckProduct(cublasStatus_t status, std::string_view call, const GemmSizes& sizes, const Tensor& c) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  CheckCublas(status, fmt::format("{} with m={}, n={} and k={} for the {} output {}", call, sizes.m, sizes.n, sizes.k,
                                  c.dtype(), c.shape()));
}

// Destroying a handle synchronises the card, which would spoil any thread's capture. So it is kept for the next stream.
template <class Handle>
CudaStream::LibraryHandle Lease(const KernelContext& context, cublasStatus_t (*create)(Handle*)) {
  struct Spares {
    std::mutex mutex;
    std::multimap<int, Handle> by_card;
  };
  static auto* const spares = new Spares;  // Static sessions may outlive an ordinary one.
  const int ordinal = context.stream()->device().ordinal();
  std::unique_lock lock(spares->mutex);
  const auto spare = spares->by_card.extract(ordinal);
  lock.unlock();
  Handle handle = spare ? spare.mapped() : nullptr;
  if (!spare) CheckCublas(CallLibrary(create, &handle), "making a handle");
  return {handle, [ordinal](Handle used) {
            const std::scoped_lock returning(spares->mutex);
            spares->by_card.emplace(ordinal, used);
          }};
}

cublasHandle_t CublasOf(const KernelContext& context) {
  CudaStream::LibraryHandle& kept = CudaStream::Of(context).library(CudaStream::Library::kCublas);
  if (!kept) {
    CudaStream::LibraryHandle leased = Lease(context, cublasCreate);
    auto* const handle = static_cast<cublasHandle_t>(leased.get());
    CheckCublas(cublasSetStream(handle, StreamOf(context)), "cublasSetStream");
    CheckCublas(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION), "cublasSetMathMode");
    kept = std::move(leased);
  }
  return static_cast<cublasHandle_t>(kept.get());
}

cublasLtHandle_t CublasLtOf(const KernelContext& context) {
  CudaStream::LibraryHandle& kept = CudaStream::Of(context).library(CudaStream::Library::kCublasLt);
  if (!kept) kept = Lease(context, cublasLtCreate);
  return static_cast<cublasLtHandle_t>(kept.get());
}

cudaDataType_t SumType(DType dtype) { return dtype == DType::kFloat64 ? CUDA_R_64F : CUDA_R_32F; }

cudaDataType_t DataType(DType dtype) {
  return dtype == DType::kFloat16 ? CUDA_R_16F : dtype == DType::kBFloat16 ? CUDA_R_16BF : SumType(dtype);
}

cublasComputeType_t ComputeType(const KernelContext& context, DType dtype) {
  if (dtype == DType::kFloat64) return CUBLAS_COMPUTE_64F;
  const Precision precision = CudaStream::Of(context).precision();
  if (IsHalf(dtype) || precision == Precision::kFp32) return CUBLAS_COMPUTE_32F;
  return precision == Precision::kFp16 ? CUBLAS_COMPUTE_32F_FAST_16F : CUBLAS_COMPUTE_32F_FAST_TF32;
}

cublasOperation_t Operation(bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

template <class T>
void Set(cublasLtMatmulDesc_t product, cublasLtMatmulDescAttributes_t name, T value) {
  CheckCublas(cublasLtMatmulDescSetAttribute(product, name, &value, sizeof(T)), "cublasLtMatmulDescSetAttribute");
}

template <class T>
void Set(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t name, T value) {
  CheckCublas(cublasLtMatmulPreferenceSetAttribute(preference, name, &value, sizeof(T)),
              "cublasLtMatmulPreferenceSetAttribute");
}

}  // namespace

void Gemm(const KernelContext& context, const GemmSizes& sizes, const Tensor& a, const Tensor& b, Tensor& c) {
  const auto [m, n, k, transpose_a, transpose_b] = sizes;
  const DType dtype = c.dtype();
  const cudaDataType_t type = DataType(dtype);
  const int64_t count = c.size() / (m * n);
  const int64_t a_row = transpose_a ? m : k;
  const int64_t b_row = transpose_b ? k : n;
  // Both names are overloaded.
  const auto single = [](auto... arguments) { return cublasGemmEx(arguments...); };
  const auto batched = [](auto... arguments) { return cublasGemmStridedBatchedEx(arguments...); };
  if (count == 1) {
    CheckProduct(
        CallLibrary(single, CublasOf(context), Operation(transpose_b), Operation(transpose_a), n, m, k,
                    Factor(dtype, true), b.raw_data(), type, b_row, a.raw_data(), type, a_row, Factor(dtype, false),
                    c.raw_data(), type, n, ComputeType(context, dtype), CUBLAS_GEMM_DEFAULT),
        "cublasGemmEx", sizes, c);
    return;
  }
  const int64_t a_step = a.size() == m * k ? 0 : m * k;
  const int64_t b_step = b.size() == k * n ? 0 : k * n;
  CheckProduct(CallLibrary(batched, CublasOf(context), Operation(transpose_b), Operation(transpose_a), n, m, k,
                           Factor(dtype, true), b.raw_data(), type, b_row, b_step, a.raw_data(), type, a_row, a_step,
                           Factor(dtype, false), c.raw_data(), type, n, m * n, count, ComputeType(context, dtype),
                           CUBLAS_GEMM_DEFAULT),
               "cublasGemmStridedBatchedEx", sizes, c);
}

BiasedGemm::Layout BiasedGemm::MakeLayout(DType dtype, int64_t rows, int64_t columns, bool transposed) {
  if (transposed) std::swap(rows, columns);
  cublasLtMatrixLayout_t layout = nullptr;
  CheckCublas(cublasLtMatrixLayoutCreate(&layout, DataType(dtype), columns, rows, columns),
              "cublasLtMatrixLayoutCreate");
  return {layout, cublasLtMatrixLayoutDestroy};
}

BiasedGemm::BiasedGemm(const KernelContext& context, const GemmSizes& sizes, bool applies_gelu)
    : sizes_(sizes),
      a_(MakeLayout(context.output_type(0), sizes.m, sizes.k, sizes.transpose_a)),
      b_(MakeLayout(context.output_type(0), sizes.k, sizes.n, sizes.transpose_b)),
      c_(MakeLayout(context.output_type(0), sizes.m, sizes.n, false)) {
  const DType dtype = context.output_type(0);
  cublasLtMatmulDesc_t product = nullptr;
  CheckCublas(cublasLtMatmulDescCreate(&product, ComputeType(context, dtype), SumType(dtype)),
              "cublasLtMatmulDescCreate");
  product_.reset(product);
  Set<int32_t>(product, CUBLASLT_MATMUL_DESC_TRANSA, Operation(sizes.transpose_b));
  Set<int32_t>(product, CUBLASLT_MATMUL_DESC_TRANSB, Operation(sizes.transpose_a));
  // Its Relu is not used, since that may turn a NaN into 0.
  Set<uint32_t>(product, CUBLASLT_MATMUL_DESC_EPILOGUE,
                applies_gelu ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_BIAS);
  // The heuristic learns the bias's alignment from its address, and reads nothing there.
  Set<uintptr_t>(product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, kLibraryAlignment);

  cublasLtMatmulPreference_t preference = nullptr;
  CheckCublas(cublasLtMatmulPreferenceCreate(&preference), "cublasLtMatmulPreferenceCreate");
  const Owned<cublasLtMatmulPreferenceOpaque_t> owned(preference, cublasLtMatmulPreferenceDestroy);
  Set<uint64_t>(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostWorkspace);
  Set<uint32_t>(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  for (const auto name : {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
    Set<uint32_t>(preference, name, kLibraryAlignment);
  }
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(CublasLtOf(context), product, b_.get(), a_.get(),
                                                               c_.get(), c_.get(), preference, 1, &choice_, &found);
  is_possible_ = status == CUBLAS_STATUS_SUCCESS && found > 0 && choice_.state == CUBLAS_STATUS_SUCCESS;
}

void BiasedGemm::Run(const KernelContext& context, const Tensor& a, const Tensor& b, const Tensor& bias,
                     const Tensor& residual, Tensor& c) {
  Set<const void*>(product_.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.raw_data());
  Tensor workspace = Workspace(context, choice_.workspaceSize);
  const Tensor& addend = residual.has_value() ? residual : c;
  CheckProduct(CallLibrary(cublasLtMatmul, CublasLtOf(context), product_.get(), Factor(c.dtype(), true), b.raw_data(),
                           b_.get(), a.raw_data(), a_.get(), Factor(c.dtype(), residual.has_value()), addend.raw_data(),
                           c_.get(), c.raw_data(), c_.get(), &choice_.algo, workspace.raw_data(), choice_.workspaceSize,
                           StreamOf(context)),
               "cublasLtMatmul", sizes_, c);
}

}  // namespace tfmini::gpu
