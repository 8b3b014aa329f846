#pragma once

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

namespace tfmini::tuned {

// Makes this thread treat denormal numbers as zero, as TensorFlow does. Trained weights hold such numbers, and on
// Intel's processors each product with one takes over a hundred cycles.
class ScopedFlush {
#ifdef __x86_64__
 public:
  ScopedFlush() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  ScopedFlush(const ScopedFlush&) = delete;
  ScopedFlush& operator=(const ScopedFlush&) = delete;
  ~ScopedFlush() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace tfmini::tuned
