// What the device code of all families shares: loads and stores, grids, and the choice of an instantiation.
#pragma once

#include <type_traits>

#include "kernels/gpu/cuda/elements.h"

namespace tfmini::gpu {

constexpr uint32_t kBlockThreads = 256;

inline uint32_t BlocksFor(uint64_t threads) { return (threads + kBlockThreads - 1) / kBlockThreads; }

__device__ inline uint32_t ThreadNumber() { return blockIdx.x * kBlockThreads + threadIdx.x; }

// The least power of two that reaches `count`, or else `most`.
inline uint32_t LanesFor(uint32_t count, uint32_t most) {
  uint32_t lanes = 1;
  while (lanes < count && lanes < most) lanes *= 2;
  return lanes;
}

inline uintptr_t AddressOf(const void* data) { return reinterpret_cast<uintptr_t>(data); }

// Calls `launch` with a value of the type in which `type` is computed.
template <class Launch>
cudaError_t WithFloatType(Element type, Launch launch) {
  type == Element::kFloat64 ? launch(double{}) : launch(float{});
  return cudaGetLastError();
}

template <class Launch>
cudaError_t WithComputeType(Element type, Launch launch) {
  if (type <= Element::kFloat64) return WithFloatType(type, launch);
  launch(int64_t{});
  return cudaGetLastError();
}

// Calls `launch` with a value of the widest type whose size divides all the addresses and sizes or-ed into `bits`.
template <class Launch>
cudaError_t WithWord(uint64_t bits, Launch launch) {
  if (bits % 16 == 0) {
    launch(uint4{});
  } else if (bits % 8 == 0) {
    launch(uint64_t{});
  } else if (bits % 4 == 0) {
    launch(uint32_t{});
  } else if (bits % 2 == 0) {
    launch(uint16_t{});
  } else {
    launch(uint8_t{});
  }
  return cudaGetLastError();
}

template <class T>
__device__ T ReadAs(Source x, uint32_t i) {
  return static_cast<const T*>(x.data)[i];
}

template <class T, class Value>
__device__ void WriteAs(Target y, uint32_t i, Value value) {
  static_cast<T*>(y.data)[i] = static_cast<T>(value);
}

__device__ inline float FromFloat16(uint16_t bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

// Ties round to even.
__device__ inline uint16_t HalfBits(Element type, float value) {
  if (type == Element::kBFloat16) {
    const uint32_t wide = __float_as_uint(value);
    return isnan(value) ? 0x7fc0 : (wide + 0x7fff + ((wide >> 16) & 1)) >> 16;
  }
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

// T is the type in which the source is computed.
template <class T>
__device__ T Load(Source x, uint32_t i) {
  if constexpr (std::is_same_v<T, double>) {
    return ReadAs<double>(x, i);
  } else if constexpr (std::is_same_v<T, float>) {
    if (x.type == Element::kFloat32) return ReadAs<float>(x, i);
    const uint16_t bits = ReadAs<uint16_t>(x, i);
    return x.type == Element::kBFloat16 ? __uint_as_float(uint32_t{bits} << 16) : FromFloat16(bits);
  } else {
    if (x.type == Element::kInt32) return ReadAs<int32_t>(x, i);
    if (x.type >= Element::kInt64) return ReadAs<int64_t>(x, i);
    if (x.type == Element::kUInt32) return ReadAs<uint32_t>(x, i);
    if (x.type == Element::kUInt16) return ReadAs<uint16_t>(x, i);
    if (x.type == Element::kInt16) return ReadAs<int16_t>(x, i);
    if (x.type == Element::kInt8) return ReadAs<int8_t>(x, i);
    const uint8_t byte = ReadAs<uint8_t>(x, i);
    return x.type == Element::kBool ? byte != 0 : byte;
  }
}

// For a source of any type but kUInt64.
__device__ inline float LoadAsFloat(Source x, uint32_t i) {
  if (x.type < Element::kFloat64) return Load<float>(x, i);
  return x.type == Element::kFloat64 ? static_cast<float>(Load<double>(x, i)) : static_cast<float>(Load<int64_t>(x, i));
}

// The target is computed as T, or holds bools.
template <class T>
__device__ void Store(Target y, uint32_t i, T value) {
  if (y.type == Element::kBool) return WriteAs<uint8_t>(y, i, value != 0);
  if constexpr (std::is_same_v<T, double>) {
    WriteAs<double>(y, i, value);
  } else if constexpr (std::is_same_v<T, float>) {
    if (y.type == Element::kFloat32) return WriteAs<float>(y, i, value);
    WriteAs<uint16_t>(y, i, HalfBits(y.type, value));
  } else {
    if (y.type >= Element::kInt64) return WriteAs<int64_t>(y, i, value);
    if (y.type >= Element::kInt32) return WriteAs<uint32_t>(y, i, value);
    if (y.type >= Element::kInt16) return WriteAs<uint16_t>(y, i, value);
    WriteAs<uint8_t>(y, i, value);
  }
}

// As in TensorFlow, integers wrap, and a NaN wins a minimum or a maximum.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

template <class T>
__device__ T Plus(T a, T b) {
  return static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b);
}

template <class T>
__device__ T Minus(T a, T b) {
  return static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b);
}

template <class T>
__device__ T Times(T a, T b) {
  return static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b);
}

template <class T>
__device__ T Smaller(T a, T b) {
  return b < a || b != b ? b : a;
}

template <class T>
__device__ T Larger(T a, T b) {
  return b > a || b != b ? b : a;
}

}  // namespace tfmini::gpu
