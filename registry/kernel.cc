#include "registry/kernel.h"

#include "core/device.h"

namespace tfmini {

Tensor& KernelContext::AllocateOrReuse(int output, const Shape& shape, std::initializer_list<int> candidates) {
  for (const int i : candidates) {
    const Tensor& candidate = input(i);
    if (inputs_[i].last_use && candidate.dtype() == output_types_[output] && IsExclusive(candidate) &&
        candidate.on_device() == (stream_ != nullptr) && candidate.size() == shape.num_elements()) {
      return outputs_[output] = ViewOf(candidate, shape);
    }
  }
  return Allocate(output, shape);
}

Tensor KernelContext::DeviceScratch(DType dtype, const Shape& shape) const { return stream_->Allocate(dtype, shape); }

SessionState& KernelContext::state() const {
  if (state_ == nullptr) Fail(ErrorCode::kInternal, "the op needs a session");
  return *state_;
}

}  // namespace tfmini
