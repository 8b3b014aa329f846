#include "kernels/gpu/cuda/chain.h"
#include "kernels/gpu/cuda/common_functions.cuh"
#include "kernels/gpu/cuda/early_launch.cuh"
#include "kernels/gpu/cuda/floats.cuh"

namespace tfmini::gpu {
namespace {

constexpr uint32_t kThreads = 128;
// That every card gives without asking.
constexpr size_t kMostSharedBytes = 48 << 10;
static_assert((kMostChainInputs + kMostChainOps) * kThreads * sizeof(Four) <= kMostSharedBytes);

// How neighbouring results find their elements of an input.
enum class Access : uint8_t { kVector, kSameElement, kEachApart };

struct Accesses {
  Access of[kMostChainInputs];
};

__device__ uint32_t PositionIn(const ChainLaunch::Input& input, int i) {
  uint32_t at = 0;
#pragma unroll 1
  for (int axis = 0; axis + 1 < input.rank; ++axis) at += input.dims[axis].Divide(i) * input.strides[axis];
  return at + i * input.strides[input.rank - 1];
}

template <int kCount>
__device__ Floats<kCount> ReadInput(const ChainLaunch::Input& input, Access access, uint32_t i) {
  if (access == Access::kVector) return Read<kCount>(input.values, PositionIn(input, i));
  if (access == Access::kSameElement) return Floats<kCount>::Of(Load<float>(input.values, PositionIn(input, i)));
  Floats<kCount> values;
#pragma unroll
  for (int lane = 0; lane < kCount; ++lane) values.lanes[lane] = Load<float>(input.values, PositionIn(input, i + lane));
  return values;
}

template <int kCount>
__device__ Floats<kCount> Apply(const ChainLaunch::Step& step, Floats<kCount> a, Floats<kCount> b) {
  const auto each = [&](auto function) {
#pragma unroll
    for (int lane = 0; lane < kCount; ++lane) a.lanes[lane] = function(a.lanes[lane], b.lanes[lane]);
    return a;
  };
  // The cheapest ops would spend most of their time in finding the formula for each lane.
  if (step.is_unary && step.unary == UnaryOp::kRelu)
    return each([](float x, float) { return Common(UnaryOp::kRelu, 0.0F, x); });
  if (step.is_unary) return each([&](float x, float alpha) { return Common(step.unary, alpha, x); });
  if (step.binary == BinaryOp::kMul) return each([](float x, float y) { return x * y; });
  if (step.binary == BinaryOp::kAdd) return each([](float x, float y) { return x + y; });
  if (step.binary == BinaryOp::kSub) return each([](float x, float y) { return x - y; });
  return each([&](float x, float y) { return Common(step.binary, x, y); });
}

// The program's registers lie in shared memory, because real ones cannot be picked by a number.
template <int kCount>
__global__ void __launch_bounds__(kThreads)
    Interpret(const __grid_constant__ ChainLaunch launch, const __grid_constant__ Accesses accesses) {
  using Vector = Floats<kCount>;
  extern __shared__ float4 memory[];
  Vector* registers = reinterpret_cast<Vector*>(memory) + threadIdx.x;
  const uint32_t i = (blockIdx.x * kThreads + threadIdx.x) * kCount;
  AwaitInputs();
  if (i >= launch.count) return;
#pragma unroll 2
  for (int k = 0; k < launch.input_count; ++k)
    registers[k * kThreads] = ReadInput<kCount>(launch.inputs[k], accesses.of[k], i);

  Vector y{};
#pragma unroll 1
  for (int k = 0; k < launch.step_count; ++k) {
    const ChainLaunch::Step& step = launch.steps[k];
    const Vector a = step.a == ChainLaunch::kConstant ? Vector::Of(step.constant_a) : registers[step.a * kThreads];
    const Vector b = step.b == ChainLaunch::kConstant ? Vector::Of(step.constant_b) : registers[step.b * kThreads];
    y = Apply(step, a, b);
    if (k + 1 < launch.step_count) registers[step.result * kThreads] = y;
  }
  Write(launch.result, i, y);
}

template <int kCount>
cudaError_t Launch(cudaStream_t stream, const ChainLaunch& launch) {
  Accesses accesses = {};
  for (int k = 0; k < launch.input_count; ++k) {
    const ChainLaunch::Input& input = launch.inputs[k];
    accesses.of[k] = input.dims[0].value() % kCount != 0               ? Access::kEachApart
                     : input.strides[0] == 0                           ? Access::kSameElement
                     : kCount == 1 || IsQuadAligned(input.values.data) ? Access::kVector
                                                                       : Access::kEachApart;
  }
  constexpr uint32_t kPerBlock = kThreads * kCount;
  const auto shared_bytes = static_cast<int>(launch.register_count * kPerBlock * sizeof(float));
  return LaunchEarly(stream, Interpret<kCount>, {(launch.count + kPerBlock - 1) / kPerBlock, kThreads, shared_bytes},
                     launch, accesses);
}

}  // namespace

cudaError_t LaunchChain(cudaStream_t stream, const ChainLaunch& launch) {
  constexpr uint32_t kPlentyOfElements = 1 << 20;
  if (launch.count % 4 != 0 || !IsQuadAligned(launch.result.data)) return Launch<1>(stream, launch);
  const bool takes_eight = launch.count % 8 == 0 && launch.count >= kPlentyOfElements &&
                           launch.register_count * kThreads * sizeof(Eight) <= kMostSharedBytes / 2;
  return takes_eight ? Launch<8>(stream, launch) : Launch<4>(stream, launch);
}

}  // namespace tfmini::gpu
