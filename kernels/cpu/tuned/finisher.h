#pragma once

#include "kernels/cpu/tuned/packed_product.h"
#include "registry/dispatch/epilogue_steps.h"

namespace tfmini::tuned {

// A node's epilogue, for a kernel that applies it as it stores its result.
class Finisher {
 public:
  explicit Finisher(const NodeView& node);

  enum class Residual : uint8_t { kOverwritten, kRead, kLeft };

  // Allocates the output. What the kernel is to apply lacks the residual and
  // the activation if `residual` says so, or if the residual broadcasts; Complete then makes up for them.
  Finish Begin(KernelContext& context, const Shape& shape, Residual residual);
  void Complete(KernelContext& context) {
    if (is_pending_) context.SetOutput(0, steps_->AddResidualAndActivate(context, std::move(context.output(0))));
  }

  // For a node without a residual, whose inputs are these.
  Finish BiasAndActivation(std::span<const KernelContext::Input> inputs) const;

 private:
  int bias_;
  int residual_;
  Activation activation_;
  float alpha_;
  bool is_pending_ = false;
  std::unique_ptr<EpilogueSteps> steps_;  // Only with a residual.
};

}  // namespace tfmini::tuned
