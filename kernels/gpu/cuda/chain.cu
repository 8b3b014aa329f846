#include "kernels/gpu/cuda/chain.h"
#include "kernels/gpu/cuda/common_functions.cuh"
#include "kernels/gpu/cuda/floats.cuh"

namespace tfmini::gpu {
namespace {

// With so many, the most registers fit the shared memory that every card gives without asking.
constexpr uint32_t kThreads = 128;
static_assert((kMostChainInputs + kMostChainOps) * kThreads * sizeof(float4) <= 48 << 10);

template <int kCount>
__device__ Floats<kCount> Read(const ChainLaunch::Input& input, uint32_t i) {
  uint32_t at = 0;
#pragma unroll 1
  for (int axis = 0; axis + 1 < input.rank; ++axis) {
    const uint32_t outer = i / input.dims[axis];
    at += (i - outer * input.dims[axis]) * input.strides[axis];
    i = outer;
  }
  const float* first = input.data + at + i * input.strides[input.rank - 1];
  return input.strides[0] == 0 ? Floats<kCount>::Of(*first) : Floats<kCount>::At(first);
}

// The program's registers lie in shared memory, because real ones cannot be picked by a number.
template <int kCount>
__global__ void __launch_bounds__(kThreads) Interpret(const __grid_constant__ ChainLaunch launch) {
  using Vector = Floats<kCount>;
  extern __shared__ float4 memory[];
  Vector* registers = reinterpret_cast<Vector*>(memory) + threadIdx.x;
  const uint32_t i = (blockIdx.x * kThreads + threadIdx.x) * kCount;
  if (i >= launch.count) return;

  Vector inputs[kMostChainInputs];
#pragma unroll
  for (int k = 0; k < int{kMostChainInputs}; ++k) {
    if (k < launch.input_count) inputs[k] = Read<kCount>(launch.inputs[k], i);
  }
#pragma unroll
  for (int k = 0; k < int{kMostChainInputs}; ++k) {
    if (k < launch.input_count) registers[k * kThreads] = inputs[k];
  }

  Vector y{};
#pragma unroll 1
  for (int k = 0; k < launch.step_count; ++k) {
    const ChainLaunch::Step& step = launch.steps[k];
    const Vector a = step.a == ChainLaunch::kConstant ? Vector::Of(step.constant_a) : registers[step.a * kThreads];
    if (step.is_unary) {
#pragma unroll
      for (int lane = 0; lane < kCount; ++lane) y.lanes[lane] = Common(step.unary, step.constant_b, a.lanes[lane]);
    } else {
      const Vector b = step.b == ChainLaunch::kConstant ? Vector::Of(step.constant_b) : registers[step.b * kThreads];
#pragma unroll
      for (int lane = 0; lane < kCount; ++lane) y.lanes[lane] = Common(step.binary, a.lanes[lane], b.lanes[lane]);
    }
    registers[step.result * kThreads] = y;
  }
  y.StoreAt(launch.result + i);
}

bool HoldsVectors(const ChainLaunch& launch) {
  bool holds = launch.count % 4 == 0 && AddressOf(launch.result) % sizeof(float4) == 0;
  for (int k = 0; k < launch.input_count; ++k) {
    const ChainLaunch::Input& input = launch.inputs[k];
    holds = holds && input.dims[0] % 4 == 0 && (input.strides[0] == 0 || AddressOf(input.data) % sizeof(float4) == 0);
  }
  return holds;
}

}  // namespace

cudaError_t LaunchChain(cudaStream_t stream, const ChainLaunch& launch) {
  const bool vectors = HoldsVectors(launch);
  const uint32_t per_block = kThreads * (vectors ? 4 : 1);
  const auto kernel = vectors ? Interpret<4> : Interpret<1>;
  kernel<<<(launch.count + per_block - 1) / per_block, kThreads, launch.register_count * per_block * sizeof(float),
           stream>>>(launch);
  return cudaGetLastError();
}

}  // namespace tfmini::gpu
