// The epilogue on neighbouring channels.
#pragma once

#include <cmath>

#include "kernels/gpu/cuda/activation.cuh"
#include "kernels/gpu/cuda/floats.cuh"
#include "kernels/gpu/products/window.h"

namespace tfmini::gpu {

inline bool HoldsQuads(const void* data, int channels) { return channels % 4 == 0 && IsQuadAligned(data); }

inline bool HoldsQuads(const Finish& finish, int channels) {
  return HoldsQuads(finish.output.data, channels) && HoldsQuads(finish.bias, channels) &&
         HoldsQuads(finish.residual.data, channels);
}

// Which of four channels exist: `count` is at least 1, and may pass 4. If `whole`, all do, at an aligned address.
// Otherwise the tensors are float32.
struct Quad {
  bool whole;
  int count;

  __device__ Four Fetch(Source x, int i) const {
    if (whole) return gpu::Fetch<4>(x, i);
    const float* const from = static_cast<const float*>(x.data) + i;
    return {{from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, count > 3 ? from[3] : 0}};
  }
  __device__ Four FetchIfGiven(Source x, int i) const { return x.data != nullptr ? Fetch(x, i) : Four{}; }
  __device__ Four Bias(const Finish& finish, int i) const { return FetchIfGiven({finish.bias, Element::kFloat32}, i); }

  __device__ void Store(Target y, int i, Four value) const {
    if (whole) return Write(y, i, value);
    float* const to = static_cast<float*>(y.data) + i;
    to[0] = value.lanes[0];
    if (count > 1) to[1] = value.lanes[1];
    if (count > 2) to[2] = value.lanes[2];
    if (count > 3) to[3] = value.lanes[3];
  }
};

// Only as far as the L2 cache, so it may come before AwaitInputs.
__device__ inline void PrefetchBias(const Finish& finish, int channel) {
  if (finish.bias != nullptr) asm volatile("prefetch.global.L2 [%0];" ::"l"(finish.bias + channel));
}

// Not inlined, since its code is long and its callers are unrolled.
static __device__ __noinline__ float2 ActivateSmoothly(Activation activation, float alpha, float2 x) {
  return {Activate(x.x, activation, alpha), Activate(x.y, activation, alpha)};
}

template <Activation kActivation, int kCount>
__device__ Floats<kCount> Gated(Floats<kCount> x) {
  for (float& lane : x.lanes) lane *= GateOf<kActivation>(lane);
  return x;
}

template <int kCount>
__device__ Floats<kCount> Activate(const Finish& finish, Floats<kCount> x) {
  if (finish.activation == Activation::kNone) return x;
  if (finish.activation <= Activation::kRelu6) {
    const float high = finish.activation == Activation::kRelu6 ? 6 : INFINITY;
    for (float& lane : x.lanes) lane = lane < 0 ? 0 : lane > high ? high : lane;  // Keeps a NaN.
    return x;
  }
  if (finish.output.type != Element::kFloat32) {
    if (finish.activation == Activation::kSwish) return Gated<Activation::kSwish>(x);
    if (finish.activation == Activation::kGeluErf) return Gated<Activation::kGeluErf>(x);
    if (finish.activation == Activation::kGeluTanh) return Gated<Activation::kGeluTanh>(x);
  }
#pragma unroll
  for (int i = 0; i < kCount; i += 2) {
    const float2 pair = ActivateSmoothly(finish.activation, finish.alpha, {x.lanes[i], x.lanes[i + 1]});
    x.lanes[i] = pair.x;
    x.lanes[i + 1] = pair.y;
  }
  return x;
}

}  // namespace tfmini::gpu
