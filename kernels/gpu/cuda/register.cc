#include "kernels/gpu/cuda/register.h"

#include "kernels/gpu/gpu.h"

namespace tfmini::gpu {

void RegisterCudaKernels(KernelTable& kernels) {
  RegisterElementwiseKernels(kernels);
  RegisterAttentionKernel(kernels);
  RegisterFusedKernels(kernels);
  RegisterReductionKernels(kernels);
  RegisterConcatKernels(kernels);
  RegisterRearrangeKernels(kernels);
  RegisterPadKernels(kernels);
  RegisterIndexingKernels(kernels);
  RegisterSortingKernels(kernels);
  RegisterComplexKernels(kernels);
  RegisterImageKernels(kernels);
}

}  // namespace tfmini::gpu
