#include <algorithm>
#include <cstdint>

#include "kernels/gpu/device/copies.h"

namespace tfmini::gpu {
namespace {

constexpr unsigned kThreads = 256;
constexpr size_t kMostBlocks = 2048;

template <class Word>
__device__ void CopyWords(const Copies::One& copy) {
  const size_t first = size_t{blockIdx.x} * kThreads + threadIdx.x;
  const size_t words = copy.bytes / sizeof(Word);
  for (size_t i = first; i < words; i += size_t{gridDim.x} * kThreads) {
    static_cast<Word*>(copy.to)[i] = static_cast<const Word*>(copy.from)[i];
  }
  const size_t rest = words * sizeof(Word) + first;
  if (rest < copy.bytes) static_cast<char*>(copy.to)[rest] = static_cast<const char*>(copy.from)[rest];
}

__global__ void CopyAll(const __grid_constant__ Copies copies) {
  const Copies::One copy = copies.list[blockIdx.y];
  const uintptr_t bits = reinterpret_cast<uintptr_t>(copy.from) | reinterpret_cast<uintptr_t>(copy.to);
  if (bits % sizeof(uint4) == 0) {
    CopyWords<uint4>(copy);
  } else if (bits % sizeof(uint32_t) == 0) {
    CopyWords<uint32_t>(copy);
  } else {
    CopyWords<char>(copy);
  }
}

}  // namespace

cudaError_t LaunchCopies(cudaStream_t stream, const Copies& copies) {
  size_t longest = 0;
  for (int i = 0; i < copies.count; ++i) longest = std::max(longest, copies.list[i].bytes);
  const size_t blocks = std::min(longest / (kThreads * sizeof(uint4)) + 1, kMostBlocks);
  CopyAll<<<dim3(blocks, copies.count), kThreads, 0, stream>>>(copies);
  return cudaGetLastError();
}

}  // namespace tfmini::gpu
