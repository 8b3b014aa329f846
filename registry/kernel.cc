#include "registry/kernel.h"

namespace tfmini {

Tensor& KernelContext::AllocateOrReuse(int output, const Shape& shape, std::initializer_list<int> candidates) {
  for (const int i : candidates) {
    const Tensor& candidate = input(i);
    if (inputs_[i].last_use && candidate.dtype() == output_types_[output] && IsExclusive(candidate) &&
        candidate.size() == shape.num_elements()) {
      return outputs_[output] = ViewOf(candidate, shape);
    }
  }
  return Allocate(output, shape);
}

SessionState& KernelContext::state() const {
  if (state_ == nullptr) Fail(ErrorCode::kInternal, "the op needs a session");
  return *state_;
}

}  // namespace tfmini
