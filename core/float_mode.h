// tfmini computes in the default floating-point mode: rounding to nearest, with subnormals, and without traps.
#pragma once

#include <cfenv>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace tfmini {

// What the host had set on one thread.
class HostFloatMode {
 public:
  // Sets the default mode, and tells whether that was a change.
  bool Suspend() {
    if (is_suspended_ || IsKnownToBeDefault()) return false;
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
    return is_suspended_ = true;
  }

  void Resume() {
    if (is_suspended_) std::fesetenv(&saved_);
    is_suspended_ = false;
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

  std::fenv_t saved_ = {};
  bool is_suspended_ = false;
};

class ScopedFloatMode {
 public:
  ScopedFloatMode() { host_.Suspend(); }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() { host_.Resume(); }

 private:
  HostFloatMode host_;
};

}  // namespace tfmini
