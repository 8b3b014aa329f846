#include "kernels/gpu/gpu.h"

#include "kernels/gpu/device/stream.h"

namespace tfmini::gpu {

void Check(cudaError_t status, std::string_view what) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report it again.
  const std::string message =
      fmt::format("{} failed: {} ({})", what, cudaGetErrorString(status), cudaGetErrorName(status));
  if (status == cudaErrorMemoryAllocation) FailForMemory(message);
  Fail(ErrorCode::kInternal, "{}", message);
}

FaultSink FaultSinkFor(const KernelContext& context, const std::string& node_label, const char* message) {
  return CudaStream::Of(context).faults().SinkFor(node_label, message);
}

}  // namespace tfmini::gpu
