#include "core/cast.h"
#include "kernels/cpu/control/register.h"

namespace tfmini {
namespace {

// A scalar is true unless it is zero or an empty string; any other tensor, unless it has no elements.
void ToBool(KernelContext& context) {
  const Tensor& input = context.input(0);
  bool& result = *context.Allocate(0, {}).data<bool>();
  if (input.rank() != 0) {
    result = input.size() != 0;
  } else if (input.dtype() == DType::kString) {
    result = !input.data<std::string>()->empty();
  } else {
    CastElements(input.dtype(), input.raw_data(), DType::kBool, &result, 1);
  }
}

}  // namespace

void RegisterControlKernels(KernelTable& kernels) {
  kernels.Add("ToBool", ToBool, {.types = TypeSet(kRealTypes + kHalfTypes + TypeList<bool, std::string>())});
}

}  // namespace tfmini
