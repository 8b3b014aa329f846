#pragma once

#include "kernels/gpu/cuda/epilogue.h"
#include "kernels/gpu/gpu.h"
#include "registry/epilogue.h"

namespace tfmini::gpu {

// A fused node's bias, residual and activation, for where the library does not do them as it goes.
class DeviceEpilogue {
 public:
  explicit DeviceEpilogue(const NodeView& node);

  // Input numbers, or -1.
  int bias() const { return spec_.bias; }
  int residual() const { return spec_.residual; }
  EpilogueActivation activation() const { return activation_; }

  // Whether there is a bias and the sums are simple enough for a library: any residual has the result's shape.
  bool HasPlainSums(const KernelContext& context, const Shape& result) const;

  // Both overwrite `result`, which nothing else may share. A residual can broadcast it to a larger shape.
  Tensor Apply(const KernelContext& context, Tensor result) const;
  Tensor Activate(const KernelContext& context, Tensor result) const;

 private:
  void Launch(const KernelContext& context, Tensor& result, const Tensor& bias, const Tensor& residual) const;

  Epilogue spec_;
  EpilogueActivation activation_ = EpilogueActivation::kNone;
};

}  // namespace tfmini::gpu
