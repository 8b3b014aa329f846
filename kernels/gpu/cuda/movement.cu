#include "kernels/gpu/cuda/elements.cuh"
#include "kernels/gpu/cuda/movement.h"

namespace tfmini::gpu {
namespace {

constexpr uint32_t kTile = 32;
// Every range gets the blocks of the widest, so their number is bounded.
constexpr uint32_t kMostBlocksForRange = 4096;

template <class Word>
__global__ void CopyColumns(bool join, const __grid_constant__ ColumnRanges columns) {
  const ColumnRanges::Range& range = columns.ranges[blockIdx.y];
  const uint32_t width = range.width / sizeof(Word);
  const uint32_t whole_width = columns.whole_width / sizeof(Word);
  Word* part = static_cast<Word*>(range.data);
  Word* whole = static_cast<Word*>(columns.whole) + range.offset / sizeof(Word);
  for (uint64_t next = ThreadNumber(); next < columns.rows * width; next += gridDim.x * kBlockThreads) {
    const auto i = static_cast<uint32_t>(next);
    const uint32_t at = i / width * whole_width + i % width;
    if (join) {
      whole[at] = part[i];
    } else {
      part[i] = whole[at];
    }
  }
}

template <class Word>
__global__ void TransposeTiles(AxisView view, uint32_t row_tiles, uint32_t column_tiles, const Word* x, Word* y) {
  __shared__ Word tile[kTile][kTile + 1];  // The spare column spreads a column over the banks.
  const uint32_t left = blockIdx.x % column_tiles * kTile;
  const uint32_t top = blockIdx.x / column_tiles % row_tiles * kTile;
  const uint32_t first = blockIdx.x / column_tiles / row_tiles * view.length * view.inner;
  const uint32_t lane = threadIdx.x % kTile;
  for (uint32_t k = threadIdx.x / kTile; k < kTile; k += kBlockThreads / kTile) {
    if (top + k >= view.length || left + lane >= view.inner) break;
    tile[k][lane] = x[first + (top + k) * view.inner + left + lane];
  }
  __syncthreads();
  for (uint32_t k = threadIdx.x / kTile; k < kTile; k += kBlockThreads / kTile) {
    if (left + k >= view.inner || top + lane >= view.length) break;
    y[first + (left + k) * view.length + top + lane] = tile[lane][k];
  }
}

// Word i of an array that is filled with the padding's value.
template <class Word>
__device__ Word Filler(const PadLayout& padding, uint32_t i) {
  Word word{};
  if (padding.value == nullptr) return word;
  uint8_t bytes[sizeof(Word)];
  for (uint32_t b = 0; b < sizeof(Word); ++b) {
    bytes[b] = static_cast<const uint8_t*>(padding.value)[(i * sizeof(Word) + b) & (padding.element_size - 1)];
  }
  memcpy(&word, bytes, sizeof(Word));
  return word;
}

template <class Word>
__global__ void Pad(const __grid_constant__ PadLayout padding, uint32_t count, const Word* x, Word* y) {
  const uint32_t i = ThreadNumber();
  if (i >= count) return;
  const int skip = padding.mode == PadMode::kReflect ? 1 : 0;
  uint32_t stride = padding.cell_bytes / sizeof(Word);
  uint32_t at = i % stride;
  uint32_t rest = i / stride;
#pragma unroll 1
  for (int a = 0; a < padding.rank; ++a) {
    const PadLayout::Axis axis = padding.axes[a];
    const auto size = static_cast<int>(axis.size);
    int position = static_cast<int>(rest % axis.padded) - static_cast<int>(axis.before);
    if (position < 0 || position >= size) {
      if (padding.mode == PadMode::kConstant) {
        y[i] = Filler<Word>(padding, i);
        return;
      }
      position = position < 0 ? skip - 1 - position : size - 1 - skip - (position - size);
    }
    at += position * stride;
    stride *= axis.size;
    rest /= axis.padded;
  }
  y[i] = x[at];
}

}  // namespace

cudaError_t LaunchColumnCopy(cudaStream_t stream, bool join, const ColumnRanges& columns) {
  uint64_t bits = AddressOf(columns.whole) | columns.whole_width;
  size_t widest = 0;
  for (int i = 0; i < columns.count; ++i) {
    const ColumnRanges::Range& range = columns.ranges[i];
    bits |= AddressOf(range.data) | range.offset | range.width;
    if (range.width > widest) widest = range.width;
  }
  return WithWord(bits, [&](auto word) {
    const uint32_t blocks = BlocksFor(widest / sizeof(word) * columns.rows);
    const dim3 grid(blocks < kMostBlocksForRange ? blocks : kMostBlocksForRange, columns.count);
    CopyColumns<decltype(word)><<<grid, kBlockThreads, 0, stream>>>(join, columns);
  });
}

cudaError_t LaunchTranspose(cudaStream_t stream, size_t element_size, AxisView view, const void* x, void* y) {
  const uint32_t row_tiles = (view.length + kTile - 1) / kTile;
  const uint32_t column_tiles = (view.inner + kTile - 1) / kTile;
  return WithWord(element_size, [&](auto word) {
    using Word = decltype(word);
    TransposeTiles<<<view.outer * row_tiles * column_tiles, kBlockThreads, 0, stream>>>(
        view, row_tiles, column_tiles, static_cast<const Word*>(x), static_cast<Word*>(y));
  });
}

cudaError_t LaunchPad(cudaStream_t stream, const PadLayout& padding, const void* x, void* y) {
  return WithWord(AddressOf(x) | AddressOf(y) | padding.cell_bytes, [&](auto word) {
    using Word = decltype(word);
    uint32_t count = padding.cell_bytes / sizeof(Word);
    for (int a = 0; a < padding.rank; ++a) count *= padding.axes[a].padded;
    Pad<<<BlocksFor(count), kBlockThreads, 0, stream>>>(padding, count, static_cast<const Word*>(x),
                                                        static_cast<Word*>(y));
  });
}

}  // namespace tfmini::gpu
