#include "core/halves.h"

#include <Eigen/Core>
#include <bit>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace tfmini {
namespace {

// These convert whole vectors of float16, and return how many elements that is.
#ifdef __x86_64__
constexpr int64_t kLanes = 8;

// No processor with AVX2 lacks F16C.
bool HasInstructions() { return __builtin_cpu_supports("avx2"); }

__attribute__((target("avx,f16c"))) int64_t WidenVectors(const uint16_t* from, float* to, int64_t count) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i))));
  }
  return i;
}

__attribute__((target("avx,f16c"))) int64_t NarrowVectors(const float* from, uint16_t* to, int64_t count) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to + i),
                     _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT));
  }
  return i;
}
#else
bool HasInstructions() { return false; }
int64_t WidenVectors(const uint16_t* /*from*/, float* /*to*/, int64_t /*count*/) { return 0; }
int64_t NarrowVectors(const float* /*from*/, uint16_t* /*to*/, int64_t /*count*/) { return 0; }
#endif

}  // namespace

void WidenHalves(DType from, const void* halves, float* floats, int64_t count) {
  const auto* const bits = static_cast<const uint16_t*>(halves);
  if (from == DType::kBFloat16) {
    for (int64_t i = 0; i < count; ++i) floats[i] = std::bit_cast<float>(uint32_t{bits[i]} << 16);
    return;
  }
  for (int64_t i = HasInstructions() ? WidenVectors(bits, floats, count) : 0; i < count; ++i) {
    floats[i] = Eigen::numext::bit_cast<Eigen::half>(bits[i]);
  }
}

void NarrowToHalves(const float* floats, DType to, void* halves, int64_t count) {
  auto* const bits = static_cast<uint16_t*>(halves);
  if (to == DType::kBFloat16) {
    // Without branches, so that it vectorises.
    for (int64_t i = 0; i < count; ++i) {
      const auto word = std::bit_cast<uint32_t>(floats[i]);
      const bool is_nan = static_cast<int32_t>(word & 0x7fffffff) > 0x7f800000;
      bits[i] = (is_nan ? (word & 0x80000000) | 0x7fc00000 : word + 0x7fff + (word >> 16 & 1)) >> 16;
    }
    return;
  }
  for (int64_t i = HasInstructions() ? NarrowVectors(floats, bits, count) : 0; i < count; ++i) {
    bits[i] = Eigen::numext::bit_cast<uint16_t>(Eigen::half(floats[i]));
  }
}

}  // namespace tfmini
