#include "kernels/gpu/cuda/strided_copy.h"

namespace tfmini::gpu {
namespace {

constexpr int kThreads = 256;
constexpr int64_t kMostBlocks = 1 << 16;
constexpr int kKernelAxes = 8;
// Each axis that is kept has at least two positions, and the bytes of a box fit in 63 bits.
constexpr int kMostAxes = 64;

// The strides are in bytes.
struct Axis {
  int64_t size;
  int64_t from;
  int64_t to;
};

struct Box {
  int rank;
  Axis axes[kKernelAxes];  // Innermost first.
};

template <class Word, class Index>
__global__ void CopyBox(const __grid_constant__ Box box, Index count, const char* __restrict__ from,
                        char* __restrict__ to) {
  for (Index i = blockIdx.x * kThreads + threadIdx.x; i < count; i += gridDim.x * kThreads) {
    Index rest = i;
    int64_t source = 0;
    int64_t target = 0;
    for (int a = 0; a < box.rank; ++a) {
      const auto size = static_cast<Index>(box.axes[a].size);
      const Index outer = a + 1 == box.rank ? 0 : rest / size;
      const auto position = static_cast<int64_t>(rest - outer * size);
      source += position * box.axes[a].from;
      target += position * box.axes[a].to;
      rest = outer;
    }
    *reinterpret_cast<Word*>(to + target) = *reinterpret_cast<const Word*>(from + source);
  }
}

template <class Word>
cudaError_t CopyWords(cudaStream_t stream, int rank, const Axis* axes, const char* from, char* to) {
  if (rank > kKernelAxes) {
    const Axis& outer = axes[rank - 1];
    for (int64_t i = 0; i < outer.size; ++i) {
      const cudaError_t status = CopyWords<Word>(stream, rank - 1, axes, from + i * outer.from, to + i * outer.to);
      if (status != cudaSuccess) return status;
    }
    return cudaSuccess;
  }
  Box box{rank, {}};
  int64_t count = 1;
  for (int a = 0; a < rank; ++a) {
    box.axes[a] = axes[a];
    count *= axes[a].size;
  }
  const int64_t needed = (count + kThreads - 1) / kThreads;
  const auto blocks = static_cast<unsigned>(needed < kMostBlocks ? needed : kMostBlocks);
  if (count <= INT32_MAX) {
    CopyBox<Word, uint32_t><<<blocks, kThreads, 0, stream>>>(box, static_cast<uint32_t>(count), from, to);
  } else {
    CopyBox<Word, uint64_t><<<blocks, kThreads, 0, stream>>>(box, count, from, to);
  }
  return cudaGetLastError();
}

}  // namespace

cudaError_t LaunchStridedCopy(cudaStream_t stream, size_t element_size, int rank, const int64_t* dims, const void* from,
                              const int64_t* from_strides, void* to, const int64_t* to_strides) {
  for (int a = 0; a < rank; ++a) {
    if (dims[a] == 0) return cudaSuccess;
  }
  // The bytes of an element are the innermost axis. An axis that continues the one inside it is merged with that.
  const auto bytes = static_cast<int64_t>(element_size);
  Axis axes[kMostAxes] = {{bytes, 1, 1}};
  int kept = 1;
  for (int a = rank - 1; a >= 0; --a) {
    if (dims[a] == 1) continue;
    const Axis axis{dims[a], from_strides[a] * bytes, to_strides[a] * bytes};
    Axis& inner = axes[kept - 1];
    if (axis.from == inner.from * inner.size && axis.to == inner.to * inner.size) {
      inner.size *= axis.size;
    } else if (kept == kMostAxes) {
      return cudaErrorInvalidValue;
    } else {
      axes[kept++] = axis;
    }
  }

  // The word is the largest power of two, up to 16, that divides every address.
  uint64_t bits = 16 | axes[0].size | reinterpret_cast<uintptr_t>(from) | reinterpret_cast<uintptr_t>(to);
  for (int a = 1; a < kept; ++a) bits |= axes[a].from | axes[a].to;
  const auto word = static_cast<int64_t>(bits & ~(bits - 1));
  axes[0] = {axes[0].size / word, word, word};
  const int skipped = axes[0].size == 1 ? 1 : 0;
  const auto copy = word == 16  ? CopyWords<uint4>
                    : word == 8 ? CopyWords<uint64_t>
                    : word == 4 ? CopyWords<uint32_t>
                    : word == 2 ? CopyWords<uint16_t>
                                : CopyWords<uint8_t>;
  return copy(stream, kept - skipped, axes + skipped, static_cast<const char*>(from), static_cast<char*>(to));
}

}  // namespace tfmini::gpu
