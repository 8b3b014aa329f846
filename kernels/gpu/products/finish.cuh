// The epilogue on four neighbouring channels.
#pragma once

#include <cmath>

#include "kernels/gpu/cuda/activation.cuh"
#include "kernels/gpu/products/window.h"

namespace tfmini::gpu {

inline bool HoldsQuads(const void* data, int channels) {
  return channels % 4 == 0 && reinterpret_cast<uintptr_t>(data) % sizeof(float4) == 0;
}

inline bool HoldsQuads(const Finish& finish, int channels) {
  return HoldsQuads(finish.output, channels) && HoldsQuads(finish.bias, channels) &&
         HoldsQuads(finish.residual, channels);
}

__device__ inline float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

// Which of four channels exist: `count` is at least 1, and may pass 4. If `whole`, all do, at an aligned address.
struct Quad {
  bool whole;
  int count;

  __device__ float4 Load(const float* from) const {
    if (whole) return *reinterpret_cast<const float4*>(from);
    return {from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, count > 3 ? from[3] : 0};
  }

  __device__ float4 LoadIfGiven(const float* from, int offset) const {
    return from != nullptr ? Load(from + offset) : float4{};
  }

  __device__ void Store(float* to, float4 value) const {
    if (whole) {
      *reinterpret_cast<float4*>(to) = value;
      return;
    }
    to[0] = value.x;
    if (count > 1) to[1] = value.y;
    if (count > 2) to[2] = value.z;
    if (count > 3) to[3] = value.w;
  }
};

// Only as far as the L2 cache, so it may come before AwaitInputs.
__device__ inline void PrefetchBias(const Finish& finish, int channel) {
  if (finish.bias != nullptr) asm volatile("prefetch.global.L2 [%0];" ::"l"(finish.bias + channel));
}

// Not inlined, since its code is long and its callers are unrolled.
static __device__ __noinline__ float4 ActivateSmoothly(Activation activation, float alpha, float4 x) {
  return {Activate(x.x, activation, alpha), Activate(x.y, activation, alpha), Activate(x.z, activation, alpha),
          Activate(x.w, activation, alpha)};
}

__device__ inline float4 Activate(const Finish& finish, float4 x) {
  if (finish.activation > Activation::kRelu6) return ActivateSmoothly(finish.activation, finish.alpha, x);
  const float low = finish.activation == Activation::kNone ? -INFINITY : 0;
  const float high = finish.activation == Activation::kRelu6 ? 6 : INFINITY;
  const auto clamp = [&](float value) { return value < low ? low : value > high ? high : value; };  // Keeps a NaN.
  return {clamp(x.x), clamp(x.y), clamp(x.z), clamp(x.w)};
}

}  // namespace tfmini::gpu
