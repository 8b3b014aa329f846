#pragma once

namespace tfmini::gpu {

// Neighbours that one instruction loads or stores.
template <int kCount>
struct alignas(kCount * sizeof(float)) Floats {
  __device__ static Floats Of(float value) {
    Floats all;
    for (float& lane : all.lanes) lane = value;
    return all;
  }
  __device__ static const Floats& At(const float* first) { return *reinterpret_cast<const Floats*>(first); }
  __device__ void StoreAt(float* first) const { *reinterpret_cast<Floats*>(first) = *this; }

  float lanes[kCount];
};

}  // namespace tfmini::gpu
