#pragma once

#include "kernels/cpu/math/reflections.h"

namespace tfmini {

// a = u * diag(s) * v', with s a descending column. All are NaN unless a is finite.
struct SingularValues {
  // With kNone, u and v hold nothing of use.
  enum class Vectors : uint8_t { kNone, kThin, kFull };

  SingularValues(const WorkMatrix& a, Vectors vectors);

  WorkMatrix s, u, v;
};

}  // namespace tfmini
