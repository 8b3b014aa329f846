#pragma once

#include "kernels/gpu/gpu.h"
#include "kernels/gpu/products/window.h"
#include "registry/ops/epilogue.h"

namespace tfmini::gpu {

// A fused node's bias, residual and activation.
class DeviceEpilogue {
 public:
  explicit DeviceEpilogue(const NodeView& node);

  // Input numbers, or -1.
  int bias() const { return spec_.bias; }
  int residual() const { return spec_.residual; }
  Activation activation() const { return activation_; }

  // Whether the sums are simple enough to be made as a result is stored: nothing broadcasts but the bias.
  bool HasPlainSums(const KernelContext& context, const Shape& result) const;

  // For a result with plain sums.
  Finish Into(const KernelContext& context, Tensor& result) const;

  // For what a library does not do as it goes. Both overwrite `result`, which nothing else may share. A residual can
  // broadcast it to a larger shape.
  Tensor Apply(const KernelContext& context, Tensor result) const;
  Tensor Activate(const KernelContext& context, Tensor result) const;

 private:
  void Launch(const KernelContext& context, Tensor& result, const Tensor& bias, const Tensor& residual) const;

  Epilogue spec_;
  Activation activation_;
};

}  // namespace tfmini::gpu
