// The innermost loops of a product of bytes with sums of 32 bits, which wrap.
#pragma once

#include <cstdint>

namespace tfmini::tuned {

// A word holds the factors of `group` steps of the sum: four bytes, of which a's are unsigned, or two of 16 bits.
struct ByteKernel {
  const char* name;
  int64_t group;
  int64_t panel_width;
  // c[m,width] += a[m,depth] * b[depth,panel_width].
  void (*add)(int64_t m, int64_t width, int64_t depth, const uint32_t* a, int64_t a_stride, const uint32_t* b,
              uint32_t* c, int64_t c_stride);
};

// Null without AVX2.
const ByteKernel* ByteKernelOfProcessor();

}  // namespace tfmini::tuned
