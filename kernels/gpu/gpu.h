// What every GPU kernel uses. It is for the host compiler alone.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "core/device.h"
#include "core/types.h"
#include "kernels/gpu/cuda/launch.h"
#include "registry/dispatch/kernel_table.h"

namespace tfmini::gpu {

// Throws Error with `what` and CUDA's reason; kResourceExhausted if memory ran out.
void Check(cudaError_t status, std::string_view what);

// Work on it may be recorded and replayed, right after a run for the same shapes and host inputs. So by then a kernel
// must only queue work, which refers to nothing but its inputs, its scratch memory, and what it keeps in a
// DeviceMemory or a tensor from Device::Allocate. Before it drops anything else that its work used, it calls
// CudaStream::OutdateRecordings. The stream may be another for each run.
inline cudaStream_t StreamOf(const KernelContext& context) {
  return static_cast<cudaStream_t>(context.stream()->handle());
}

// Where a kernel may report a fault in its data during this run. The Error comes at the next synchronisation, and is
// `message` formatted with the two numbers given to Report, after `node_label` and ": ".
FaultSink FaultSinkFor(const KernelContext& context, const std::string& node_label, const char* message);

inline KernelTraits Traits(std::string_view name, TypeSet types, uint64_t host_inputs = 0) {
  return {.types = types, .backend = Backend::kGpu, .name = name, .on_device = true, .host_inputs = host_inputs};
}

// For a kernel of float32 nodes that takes halves.
inline bool IsNarrow(const NodeView& node) {
  return IsHalf(node.output_types[0]) || std::ranges::any_of(node.input_types, IsHalf);
}

void RegisterProductKernels(KernelTable& kernels);
void RegisterSlidingKernels(KernelTable& kernels);
void RegisterRecurrentKernels(KernelTable& kernels);
void RegisterCudnnKernels(KernelTable& kernels);
void RegisterCublasKernels(KernelTable& kernels);
void RegisterCublasHalfProduct(KernelTable& kernels);
void RegisterEinsumKernel(KernelTable& kernels);
void RegisterFftKernels(KernelTable& kernels);
void RegisterCudaKernels(KernelTable& kernels);

// The libraries' kernels that tfmini's own are timed against.
Prepared MakeCudnnConvolution(const NodeView& node);
Prepared MakeCublasMatMul(const NodeView& node);
Prepared MakeCublasHalfProduct(const NodeView& node);

}  // namespace tfmini::gpu
