#pragma once

#include "kernels/mkl/shaped_kernel.h"
#include "registry/epilogue_steps.h"

namespace tfmini::mkl {

struct WeightedSetup : Setup {
  Weights weights;
  // The parts of the epilogue that the primitive does itself.
  bool adds_bias = false;
  bool finishes = false;
};

// What convolutions and matmuls share: weights as input 1, and an epilogue. The primitive's arguments are the source,
// the weights, the destination and, if it adds one, the bias.
class WeightedKernel : public ShapedKernel<WeightedSetup> {
 public:
  void Run(KernelContext& context) final;

 protected:
  WeightedKernel(const NodeView& node, int source_input);

  // Lets the primitive do as much of the epilogue as it can. `setup.output` must be set.
  dnnl::primitive_attr TakeEpilogue(const KernelContext& context, WeightedSetup& setup) const;
  static void SetPrimitive(const dnnl::primitive_desc_base& forward, WeightedSetup& setup);
  void PackWeights(const Layout& plain, const Layout& wanted, WeightedSetup& setup) const;
  bool has_constant_weights() const { return constant_weights_.has_value(); }

 private:
  int source_input_;
  Epilogue epilogue_;
  EpilogueSteps steps_;
  Tensor constant_weights_;
  SharedCache& cache_;
};

}  // namespace tfmini::mkl
