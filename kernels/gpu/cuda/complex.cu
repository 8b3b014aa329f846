#include "kernels/gpu/cuda/complex.h"
#include "kernels/gpu/cuda/elements.cuh"

namespace tfmini::gpu {
namespace {

template <class T>
__global__ void Map(ComplexUnaryOp op, uint32_t count, const T* x, T* y) {
  using Op = ComplexUnaryOp;
  const uint32_t i = ThreadNumber();
  if (i >= count) return;
  const T real = x[2 * i];
  const T imag = x[2 * i + 1];
  if (op <= Op::kAngle) {
    y[i] = op == Op::kReal ? real : op == Op::kImag ? imag : op == Op::kAbs ? hypot(real, imag) : atan2(imag, real);
  } else {
    y[2 * i] = op == Op::kNeg ? -real : real;
    y[2 * i + 1] = -imag;
  }
}

template <class T>
__global__ void Zip(ComplexBinaryOp op, const __grid_constant__ BroadcastLayout layout, const T* a, const T* b, T* y) {
  const uint32_t i = ThreadNumber();
  if (i >= layout.count) return;
  const int parts = op == ComplexBinaryOp::kJoin ? 1 : 2;
  for (uint32_t axis = 0, rest = i; axis < layout.rank; rest /= layout.dims[axis++]) {
    a += parts * (rest % layout.dims[axis] * layout.strides[0][axis]);
    b += parts * (rest % layout.dims[axis] * layout.strides[1][axis]);
  }
  const T sign = op == ComplexBinaryOp::kSub ? -1 : 1;
  const bool multiplies = op == ComplexBinaryOp::kMul;
  y[2 * i] = parts == 1 ? a[0] : multiplies ? a[0] * b[0] - a[1] * b[1] : a[0] + sign * b[0];
  y[2 * i + 1] = parts == 1 ? b[0] : multiplies ? a[0] * b[1] + a[1] * b[0] : a[1] + sign * b[1];
}

}  // namespace

cudaError_t LaunchComplexUnary(cudaStream_t stream, ComplexUnaryOp op, Element part, uint32_t count, const void* x,
                               void* y) {
  return WithFloatType(part, [&](auto zero) {
    using T = decltype(zero);
    Map<<<BlocksFor(count), kBlockThreads, 0, stream>>>(op, count, static_cast<const T*>(x), static_cast<T*>(y));
  });
}

cudaError_t LaunchComplexBinary(cudaStream_t stream, ComplexBinaryOp op, Element part, const BroadcastLayout& layout,
                                const void* a, const void* b, void* y) {
  return WithFloatType(part, [&](auto zero) {
    using T = decltype(zero);
    Zip<<<BlocksFor(layout.count), kBlockThreads, 0, stream>>>(op, layout, static_cast<const T*>(a),
                                                               static_cast<const T*>(b), static_cast<T*>(y));
  });
}

}  // namespace tfmini::gpu
