#include "kernels/gpu/cuda/common_functions.cuh"

namespace tfmini::gpu {
namespace {

// clang-format off
template <class T>
__device__ T Apply(UnaryOp op, T alpha, T x) {
  switch (op) {
    TFMINI_OTHER_FUNCTIONS(TFMINI_FORMULA_CASE)
    default: return Common(op, alpha, x);
  }
}

__device__ int64_t Apply(UnaryOp op, int64_t /*alpha*/, int64_t x) {
  switch (op) {
    case UnaryOp::kRelu: return Larger<int64_t>(x, 0);
    case UnaryOp::kRelu6: return Smaller<int64_t>(Larger<int64_t>(x, 0), 6);
    case UnaryOp::kSquare: return Times(x, x);
    case UnaryOp::kNeg: return Minus<int64_t>(0, x);
    case UnaryOp::kAbs: return x < 0 ? Minus<int64_t>(0, x) : x;
    case UnaryOp::kSign: return (x > 0) - (x < 0);
    case UnaryOp::kLogicalNot: return x == 0;
    case UnaryOp::kInvert: return ~x;
    case UnaryOp::kOnesLike: return 1;
    default: return x;  // kRound.
  }
}
// clang-format on

template <class T>
__global__ void Map(UnaryOp op, float alpha, uint32_t count, Source x, Target y) {
  const uint32_t i = ThreadNumber();
  if (i < count) Store<T>(y, i, Apply(op, static_cast<T>(alpha), Load<T>(x, i)));
}

__global__ void MapVectors(UnaryOp op, float alpha, uint32_t count, const float4* x, float4* y) {
  const uint32_t i = ThreadNumber();
  if (i >= count) return;
  const float4 v = x[i];
  y[i] = {Common(op, alpha, v.x), Common(op, alpha, v.y), Common(op, alpha, v.z), Common(op, alpha, v.w)};
}

// A value beyond the range gives its lowest integer, as on x86, where the card would saturate.
template <class T>
__device__ int64_t Truncated(T value, Element type) {
  if (type == Element::kUInt64 && value >= T(0x1p63) && value < T(0x1p64)) return static_cast<uint64_t>(value);
  const T limit = type >= Element::kUInt32 ? T(0x1p63) : T(0x1p31);
  return static_cast<int64_t>(value >= -limit && value < limit ? value : -limit);
}

template <class T>
__device__ void StoreConverted(Target y, uint32_t i, T value) {
  if (y.type < Element::kFloat64) return Store(y, i, static_cast<float>(value));
  if (y.type <= Element::kBool) return Store(y, i, static_cast<double>(value));
  if constexpr (std::is_integral_v<T>) {
    Store(y, i, static_cast<int64_t>(value));
  } else {
    Store(y, i, Truncated(value, y.type));
  }
}

template <class T>
__global__ void Convert(uint32_t count, Source x, Target y) {
  const uint32_t i = ThreadNumber();
  if (i >= count) return;
  if (std::is_integral_v<T> && x.type == Element::kUInt64) return StoreConverted(y, i, ReadAs<uint64_t>(x, i));
  StoreConverted(y, i, Load<T>(x, i));
}

}  // namespace

cudaError_t LaunchUnary(cudaStream_t stream, UnaryOp op, float alpha, uint32_t count, Source x, Target y) {
  const bool aligned = count % 4 == 0 && (AddressOf(x.data) | AddressOf(y.data)) % sizeof(float4) == 0;
  if (aligned && IsChained(op) && x.type == Element::kFloat32) {
    MapVectors<<<BlocksFor(count / 4), kBlockThreads, 0, stream>>>(
        op, alpha, count / 4, static_cast<const float4*>(x.data), static_cast<float4*>(y.data));
    return cudaGetLastError();
  }
  return WithComputeType(x.type, [&](auto zero) {
    Map<decltype(zero)><<<BlocksFor(count), kBlockThreads, 0, stream>>>(op, alpha, count, x, y);
  });
}

cudaError_t LaunchCast(cudaStream_t stream, uint32_t count, Source x, Target y) {
  return WithComputeType(
      x.type, [&](auto zero) { Convert<decltype(zero)><<<BlocksFor(count), kBlockThreads, 0, stream>>>(count, x, y); });
}

}  // namespace tfmini::gpu
