#pragma once

#include "kernels/gpu/cudnn/cudnn.h"
#include "registry/ops/window_spec.h"

namespace tfmini::gpu {

// One convolution, or its transpose, for fixed shapes none of which is empty.
// Filters lie as [out_channels, taps..., in_channels / groups], and every tensor is aligned for cuDNN.
class ConvolutionPlan {
 public:
  // Throws Error with kUnsupported if cuDNN has no way to do it.
  ConvolutionPlan(const KernelContext& context, const WindowGeometry& geometry, bool transposed);

  Tensor Forward(const KernelContext& context, const Tensor& input, const Tensor& filter);
  Tensor Transposed(const KernelContext& context, const Tensor& values, const Tensor& filter);

  const char* algorithm_name() const;

 private:
  void Describe(const KernelContext& context);
  void ChooseAlgorithm(const KernelContext& context);
  std::vector<int> Candidates(cudnnHandle_t handle);
  BoxIn InputInPadded() const;
  // cuDNN pads both ends alike, so other padding is written around the input.
  Tensor Padded(const KernelContext& context, Tensor input) const;
  void Redo(const KernelContext& context, const Tensor& values, const Tensor& filter, Tensor& result) const;
  void CheckRun(cudnnStatus_t status, std::string_view call) const;

  WindowGeometry geometry_;
  DType dtype_;
  bool transposed_;
  Shape padded_shape_;
  Shape corner_;  // Where the input starts in the padded one.
  int algorithm_ = 0;
  size_t workspace_bytes_ = 0;
  TensorDescriptor input_;
  TensorDescriptor output_;
  Descriptor<cudnnFilterStruct, cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor> filter_;
  Descriptor<cudnnConvolutionStruct, cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor> convolution_;
};

}  // namespace tfmini::gpu
