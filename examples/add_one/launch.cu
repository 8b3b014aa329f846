#include <stdexcept>

#include "launch.h"

namespace {

constexpr int kBlock = 256;

__global__ void AddOne(const int32_t* input, int32_t* output, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * kBlock + threadIdx.x;
  if (i < count) output[i] = static_cast<uint32_t>(input[i]) + 1;
}

}  // namespace

void LaunchAddOne(const int32_t* input, int32_t* output, int64_t count, void* stream) {
  if (count == 0) return;  // CUDA refuses an empty grid.
  AddOne<<<(count + kBlock - 1) / kBlock, kBlock, 0, static_cast<cudaStream_t>(stream)>>>(input, output, count);
  const cudaError_t error = cudaGetLastError();
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}
