#include "kernels/cpu/tuned/register.h"

#include "kernels/cpu/tuned/packed_product.h"

namespace tfmini {

const char* tuned::UnfitWeights(const NodeView& node, int rank) {
  const Tensor* weights = node.constants[1];
  if (weights == nullptr) return "the weights are not constant";
  return weights->rank() != rank || weights->size() == 0 ? "the weights are empty or of the wrong rank" : nullptr;
}

void RegisterTunedKernels(KernelTable& kernels) {
  if (tuned::VectorWidth() < 4) return;
  tuned::RegisterMatMul(kernels);
  tuned::RegisterByteMatMul(kernels);
  tuned::RegisterConvolution(kernels);
  tuned::RegisterDepthwise(kernels);
  tuned::RegisterPooling(kernels);
  tuned::RegisterPrologue(kernels);
  tuned::RegisterTransposedConvolution(kernels);
  tuned::RegisterSeparableBlock(kernels);
}

}  // namespace tfmini
