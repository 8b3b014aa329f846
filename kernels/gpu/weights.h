#pragma once

#include <memory>
#include <string>

#include "core/function_ref.h"
#include "kernels/gpu/gpu.h"

namespace tfmini::gpu {

// The second input of a kernel that lists it among its packed_inputs. If it is constant, one form of it goes to the
// card when it is first needed, and the model's sessions share that.
class Weights {
 public:
  static constexpr int kInput = 1;

  explicit Weights(const NodeView& node)
      : constant_(node.constants[kInput] != nullptr ? *node.constants[kInput] : Tensor()), store_(node.store) {}

  bool is_constant() const { return constant_.has_value(); }
  const Tensor& constant() const { return constant_; }

  // The input as it is.
  const Tensor& OnCard(const KernelContext& context);

  // For a constant. `pack` makes the form that `name` names, in memory from Device::Allocate, by work on the stream.
  const Tensor& Packed(const KernelContext& context, FunctionRef<std::string()> name,
                       FunctionRef<Tensor(const Tensor& constant)> pack);

  // Lets the form go. No recorded work may read it.
  void Drop() { form_.reset(); }

 private:
  Tensor constant_;
  WeightStore* store_;
  std::shared_ptr<const Tensor> form_;
};

}  // namespace tfmini::gpu
