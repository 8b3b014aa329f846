#include "registry/ops/finite_limit.h"

#include <limits>

#include "core/types.h"

namespace tfmini {

Tensor FiniteLimit(DType dtype, bool largest) {
  Tensor limit(dtype, {});
  const int sign = largest ? 0 : 0x8000;
  if (dtype == DType::kFloat16) {
    limit.data<Float16>()->bits = sign | 0x7bff;
  } else if (dtype == DType::kBFloat16) {
    limit.data<BFloat16>()->bits = sign | 0x7f7f;
  } else {
    Dispatch(kRealTypes, dtype, [&]<class T>() {
      *limit.data<T>() = largest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest();
    });
  }
  return limit;
}

}  // namespace tfmini
