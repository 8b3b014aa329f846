// Vectors of floats, which may be stored as float32, float16 or bfloat16.
#pragma once

#include "kernels/gpu/cuda/elements.cuh"

namespace tfmini::gpu {

// Neighbours that are loaded and stored together.
template <int kCount>
struct alignas(kCount < 4 ? kCount * sizeof(float) : 16) Floats {
  __device__ static Floats Of(float value) {
    Floats all;
    for (float& lane : all.lanes) lane = value;
    return all;
  }
  __device__ static const Floats& At(const float* first) { return *reinterpret_cast<const Floats*>(first); }
  __device__ void StoreAt(float* first) const { *reinterpret_cast<Floats*>(first) = *this; }

  __device__ Floats operator+(Floats other) const {
    for (int i = 0; i < kCount; ++i) other.lanes[i] += lanes[i];
    return other;
  }

  float lanes[kCount];
};

using Four = Floats<4>;
using Eight = Floats<8>;

// Whether four elements from here on can be one vector.
inline bool IsQuadAligned(const void* data, Element type = Element::kFloat32) {
  return AddressOf(data) % (type == Element::kFloat32 ? 16 : 8) == 0;
}

// Two 16-bit floats as a word.
__device__ inline uint32_t Paired(Element type, float low, float high) {
  uint32_t word = 0;
#if __CUDA_ARCH__ >= 800
  if (type == Element::kFloat16) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  }
#else
  word = HalfBits(type, low) | uint32_t{HalfBits(type, high)} << 16;
#endif
  return word;
}

// The stored bits of the elements from `i` on, in the first lanes. Nothing waits for them before Widened.
template <int kCount>
__device__ Floats<kCount> Fetch(Source x, uint32_t i) {
  if (x.type == Element::kFloat32) return Floats<kCount>::At(static_cast<const float*>(x.data) + i);
  const uint16_t* const halves = static_cast<const uint16_t*>(x.data) + i;
  Floats<kCount> bits = {};
  if constexpr (kCount == 1) {
    bits.lanes[0] = __uint_as_float(*halves);
  } else {
    const auto words = *reinterpret_cast<const Floats<kCount / 2>*>(halves);
    for (int k = 0; k < kCount / 2; ++k) bits.lanes[k] = words.lanes[k];
  }
  return bits;
}

template <int kCount>
__device__ Floats<kCount> Widened(Element type, Floats<kCount> bits) {
  if (type == Element::kFloat32) return bits;
  Floats<kCount> values;
  if (type == Element::kFloat16) {
    for (int k = 0; k < kCount; ++k) values.lanes[k] = FromFloat16(__float_as_uint(bits.lanes[k / 2]) >> k % 2 * 16);
  } else {
    for (int k = 0; k < kCount; ++k) {
      const uint32_t word = __float_as_uint(bits.lanes[k / 2]);
      values.lanes[k] = __uint_as_float(k % 2 == 0 ? word << 16 : word & 0xffff0000);
    }
  }
  return values;
}

template <int kCount>
__device__ Floats<kCount> Read(Source x, uint32_t i) {
  return Widened(x.type, Fetch<kCount>(x, i));
}

template <int kCount>
__device__ void Write(Target y, uint32_t i, Floats<kCount> values) {
  if (y.type == Element::kFloat32) return values.StoreAt(static_cast<float*>(y.data) + i);
  uint16_t* const halves = static_cast<uint16_t*>(y.data) + i;
  if constexpr (kCount == 1) {
    *halves = HalfBits(y.type, values.lanes[0]);
  } else {
    Floats<kCount / 2> words;
    for (int k = 0; k < kCount / 2; ++k)
      words.lanes[k] = __uint_as_float(Paired(y.type, values.lanes[2 * k], values.lanes[2 * k + 1]));
    *reinterpret_cast<Floats<kCount / 2>*>(halves) = words;
  }
}

}  // namespace tfmini::gpu
