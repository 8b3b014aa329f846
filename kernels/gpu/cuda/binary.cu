#include "kernels/gpu/cuda/common_functions.cuh"

namespace tfmini::gpu {
namespace {

// Where element i of the result lies in each operand.
__device__ uint3 Locate(const BroadcastLayout& layout, uint32_t i) {
  uint3 at = {0, 0, 0};
#pragma unroll 1
  for (int axis = 0; axis < layout.rank; ++axis) {
    const uint32_t outer = axis + 1 == layout.rank ? 0 : i / layout.dims[axis];
    const uint32_t position = i - outer * layout.dims[axis];
    at.x += position * layout.strides[0][axis];
    at.y += position * layout.strides[1][axis];
    at.z += position * layout.strides[2][axis];
    i = outer;
  }
  return at;
}

// clang-format off
template <class T>
__device__ T CompareOrCommon(BinaryOp op, T a, T b) {
  switch (op) {
    case BinaryOp::kEqual: return a == b;
    case BinaryOp::kNotEqual: return a != b;
    case BinaryOp::kLess: return a < b;
    case BinaryOp::kLessEqual: return a <= b;
    case BinaryOp::kGreater: return a > b;
    case BinaryOp::kGreaterEqual: return a >= b;
    default: return Common(op, a, b);
  }
}

template <class T>
__device__ T Apply(BinaryOp op, T a, T b, const FaultSink& /*faults*/) {
  switch (op) {
    case BinaryOp::kFloorDiv: return floor(a / b);
    case BinaryOp::kTruncateDiv: return trunc(a / b);
    case BinaryOp::kFloorMod:
    case BinaryOp::kTruncateMod: {
      const T rest = fmod(a, b);
      return op == BinaryOp::kFloorMod && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    // powf may miss a whole result by a few bits, which a later Floor or Cast would magnify.
    case BinaryOp::kPow: return b == 2 ? a * a : b == 3 ? a * a * a : T(pow(double{a}, double{b}));
    case BinaryOp::kDivNoNan: return b == 0 ? 0 : a / b;
    case BinaryOp::kMulNoNan: return b == 0 ? 0 : a * b;
    case BinaryOp::kXdivy: return a == 0 ? a : a / b;
    case BinaryOp::kXlogy: return a == 0 ? a : a * log(b);
    case BinaryOp::kXlog1py: return a == 0 ? a : a * log1p(b);
    case BinaryOp::kAtan2: return atan2(a, b);
    default: return CompareOrCommon(op, a, b);
  }
}
// clang-format on

__device__ int64_t Divide(BinaryOp op, int64_t a, int64_t b) {
  const int64_t quotient = b == -1 ? Minus<int64_t>(0, a) : a / b;
  const int64_t rest = Minus(a, Times(quotient, b));
  const bool rounded_up = rest != 0 && (rest < 0) != (b < 0);
  if (op == BinaryOp::kFloorDiv) return rounded_up ? quotient - 1 : quotient;
  if (op == BinaryOp::kFloorMod) return rounded_up ? rest + b : rest;
  return op == BinaryOp::kTruncateMod ? rest : quotient;
}

__device__ int64_t Power(int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent >>= 1, base = Times(base, base)) {
    if ((exponent & 1) != 0) result = Times(result, base);
  }
  return result;
}

__device__ int64_t Apply(BinaryOp op, int64_t a, int64_t b, const FaultSink& faults) {
  if (op >= BinaryOp::kAnd) return op == BinaryOp::kAnd ? a & b : op == BinaryOp::kOr ? a | b : a ^ b;
  if (op < BinaryOp::kDiv || op > BinaryOp::kPow) return CompareOrCommon(op, a, b);
  if (op == BinaryOp::kPow ? b < 0 : b == 0) {
    faults.Report(a, b);
    return 0;
  }
  return op == BinaryOp::kPow ? Power(a, b) : Divide(op, a, b);
}

template <class T>
__global__ void Zip(BinaryOp op, const __grid_constant__ BroadcastLayout layout, Source a, Source b, Target y,
                    FaultSink faults) {
  const uint32_t i = ThreadNumber();
  if (i >= layout.count) return;
  const uint3 at = Locate(layout, i);
  Store<T>(y, i, Apply(op, Load<T>(a, at.x), Load<T>(b, at.y), faults));
}

__device__ float4 LoadFour(const float* x, uint32_t stride) {
  return stride == 0 ? float4{*x, *x, *x, *x} : *reinterpret_cast<const float4*>(x);
}

__global__ void ZipVectors(BinaryOp op, const __grid_constant__ BroadcastLayout layout, const float* a, const float* b,
                           float4* y) {
  const uint32_t i = ThreadNumber();
  if (i >= layout.count / 4) return;
  const uint3 at = Locate(layout, 4 * i);
  const float4 u = LoadFour(a + at.x, layout.strides[0][0]);
  const float4 v = LoadFour(b + at.y, layout.strides[1][0]);
  y[i] = {Common(op, u.x, v.x), Common(op, u.y, v.y), Common(op, u.z, v.z), Common(op, u.w, v.w)};
}

template <class Word>
__global__ void Pick(const __grid_constant__ BroadcastLayout layout, const uint8_t* condition, const Word* a,
                     const Word* b, Word* y) {
  const uint32_t i = ThreadNumber();
  if (i >= layout.count) return;
  const uint3 at = Locate(layout, i);
  y[i] = condition[at.x] != 0 ? a[at.y] : b[at.z];
}

bool HoldsVectors(Source x, uint32_t stride) {
  return x.type == Element::kFloat32 && (stride == 0 || AddressOf(x.data) % sizeof(float4) == 0);
}

}  // namespace

cudaError_t LaunchBinary(cudaStream_t stream, BinaryOp op, const BroadcastLayout& layout, Source a, Source b, Target y,
                         FaultSink faults) {
  if (op <= BinaryOp::kLastCommon && layout.dims[0] % 4 == 0 && HoldsVectors(a, layout.strides[0][0]) &&
      HoldsVectors(b, layout.strides[1][0]) && HoldsVectors({y.data, y.type}, 1)) {
    ZipVectors<<<BlocksFor(layout.count / 4), kBlockThreads, 0, stream>>>(
        op, layout, static_cast<const float*>(a.data), static_cast<const float*>(b.data), static_cast<float4*>(y.data));
    return cudaGetLastError();
  }
  return WithComputeType(a.type, [&](auto zero) {
    Zip<decltype(zero)><<<BlocksFor(layout.count), kBlockThreads, 0, stream>>>(op, layout, a, b, y, faults);
  });
}

cudaError_t LaunchSelect(cudaStream_t stream, size_t element_size, const BroadcastLayout& layout, const void* condition,
                         const void* a, const void* b, void* y) {
  return WithWord(element_size, [&](auto word) {
    using Word = decltype(word);
    Pick<<<BlocksFor(layout.count), kBlockThreads, 0, stream>>>(layout, static_cast<const uint8_t*>(condition),
                                                                static_cast<const Word*>(a),
                                                                static_cast<const Word*>(b), static_cast<Word*>(y));
  });
}

}  // namespace tfmini::gpu
