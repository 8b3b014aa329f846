// tfmini computes in the default floating-point mode: rounding to nearest, with subnormals, and without traps.
#pragma once

#include <cfenv>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace tfmini {

class ScopedFloatMode {
 public:
  ScopedFloatMode() : is_changed_(!IsKnownToBeDefault()) {
    if (!is_changed_) return;
    std::fegetenv(&hosts_);
    std::fesetenv(FE_DFL_ENV);
  }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() {
    if (is_changed_) std::fesetenv(&hosts_);
  }

 private:
  // Saving the whole environment is slow on x86.
  static bool IsKnownToBeDefault() {
#ifdef __x86_64__
    constexpr unsigned kDefaultSse = 0x1f80;
    constexpr unsigned kDefaultX87 = 0x37f;
    unsigned short x87 = 0;
    asm volatile("fnstcw %0" : "=m"(x87));
    return (_mm_getcsr() & ~unsigned{_MM_EXCEPT_MASK}) == kDefaultSse && x87 == kDefaultX87;
#else
    return false;
#endif
  }

  std::fenv_t hosts_ = {};
  bool is_changed_;
};

}  // namespace tfmini
