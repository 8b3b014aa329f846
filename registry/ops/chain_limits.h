// The most that one chain of element-wise ops holds. CUDA sources may include this.
#pragma once

#include <cstddef>

namespace tfmini {

inline constexpr size_t kMostChainOps = 16;
inline constexpr size_t kMostChainInputs = 8;  // Constant scalars do not count.

}  // namespace tfmini
