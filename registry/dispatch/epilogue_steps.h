#pragma once

#include <optional>

#include "registry/dispatch/kernel_choice.h"
#include "registry/ops/epilogue.h"

namespace tfmini {

// A fused node's epilogue as the separate ops that it stands for, for kernels that cannot do it as they go.
class EpilogueSteps {
 public:
  explicit EpilogueSteps(const NodeView& node);

  // Each takes the result so far, and returns it as it is if the node lacks that part.
  Tensor AddBias(const KernelContext& context, Tensor result);
  Tensor AddResidualAndActivate(const KernelContext& context, Tensor result);

 private:
  Epilogue epilogue_;
  std::optional<KernelChoice> add_;
  std::optional<KernelChoice> activation_;
};

}  // namespace tfmini
