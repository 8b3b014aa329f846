#include "kernels/gpu/device/libraries.h"

#include <cublas_v2.h>
#include <cudnn.h>

namespace tfmini::gpu {
namespace {

using Library = CudaStream::Library;

// The size of cuBLAS's own workspace, so that it chooses the algorithms that it chose before.
int64_t CublasWorkspaceBytes(int ordinal) {
  int major = 0;
  Check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal), "asking for the architecture");
  return major >= 9 ? 32 << 20 : 4 << 20;
}

}  // namespace

// Without a workspace, cuBLAS would put allocations into the graph.
void RecordedLibraries::Start() {
  auto* const cublas = static_cast<cublasHandle_t>(stream_.library(Library::kCublas).get());
  if (cublas != nullptr)
    workspace_ = stream_.Allocate(DType::kInt8, {CublasWorkspaceBytes(stream_.device().ordinal())});
  if (!Bind(static_cast<cudaStream_t>(stream_.handle())) ||
      (cublas != nullptr &&
       cublasSetWorkspace(cublas, workspace_.raw_data(), workspace_.byte_size()) != CUBLAS_STATUS_SUCCESS)) {
    Fail(ErrorCode::kInternal, "cuDNN or cuBLAS does not take the stream that is being captured");
  }
}

// cuBLAS goes back to its own workspace.
bool RecordedLibraries::Bind(cudaStream_t target) noexcept {
  auto* const cudnn = static_cast<cudnnHandle_t>(stream_.library(Library::kCudnn).get());
  auto* const cublas = static_cast<cublasHandle_t>(stream_.library(Library::kCublas).get());
  const bool cudnn_bound = cudnn == nullptr || cudnnSetStream(cudnn, target) == CUDNN_STATUS_SUCCESS;
  const bool cublas_bound = cublas == nullptr || cublasSetStream(cublas, target) == CUBLAS_STATUS_SUCCESS;
  return cudnn_bound && cublas_bound;
}

}  // namespace tfmini::gpu
