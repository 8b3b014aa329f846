// How a block brings the slices of its tile into shared memory.
#pragma once

#include "kernels/gpu/cuda/divisor.h"
#include "kernels/gpu/cuda/shared_memory.cuh"
#include "kernels/gpu/products/finish.cuh"
#include "kernels/gpu/products/tensor_cores.cuh"

namespace tfmini::gpu {

struct TileArguments : TileProduct {
  TileArguments(const TileProduct& product, int tile_columns, int split)
      : TileProduct(product),
        rows(window.rows()),
        depth(window.depth()),
        groups(GroupsOf(window.out_channels)),
        least_slices(PiecesOf(depth, kSliceDepth) / split),
        longer_parts(PiecesOf(depth, kSliceDepth) % split),
        reads_quads(HoldsQuads(input, window.in_channels)),
        is_pointwise(IsPointwise(window.y) && IsPointwise(window.x)),
        writes_quads(HoldsQuads(finish, window.out_channels)),
        writes_directly(split == 1 && writes_quads && window.out_channels % 8 == 0),
        tiles_across(PiecesOf(window.out_channels, tile_columns)),
        out_width(window.x.output),
        out_height(window.y.output),
        in_channels(window.in_channels),
        filter_width(window.x.filter) {}

  static bool IsPointwise(const Slide& slide) {
    return slide.filter == 1 && slide.pad == 0 && (slide.output - 1) * slide.stride < slide.input;
  }

  int rows;
  int depth;
  int groups;
  int least_slices;  // Of one block of a cluster. The first `longer_parts` take one more.
  int longer_parts;
  bool reads_quads;
  bool is_pointwise;  // Each window is one pixel of the input.
  bool writes_quads;
  bool writes_directly;
  Divisor tiles_across;
  Divisor out_width;
  Divisor out_height;
  Divisor in_channels;
  Divisor filter_width;
};

constexpr int kInputRowBytes = kSliceDepth * sizeof(float);

// Each warp gathers the windows of its own 16 rows, eight lanes to a row. Odd rows have their halves swapped, which
// keeps the reads clear of bank conflicts.
class InputLoader {
 public:
  __device__ InputLoader(const TileArguments& arguments, int first_row) : arguments_(arguments) {
    const Window& window = arguments.window;
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const int row = first_row + OwnRow() + 4 * i;
      int rest = row < arguments.rows ? row : 0;
      left_[i] = arguments.out_width.Divide(rest) * window.x.stride - window.x.pad;
      top_[i] = arguments.out_height.Divide(rest) * window.y.stride - window.y.pad;
      corner_[i] = Offset(rest * window.y.input + top_[i], left_[i]);
      if (row >= arguments.rows) top_[i] = window.y.input;
    }
  }

  __device__ void Load(int slice, uint32_t stage) const {
    const int lane = threadIdx.x % 8;
    const uint32_t row = stage + OwnRow() * kInputRowBytes;
    const int swap = OwnRow() % 2 * kInputRowBytes / 2;
    if (arguments_.reads_quads) {
      const int k = slice * kSliceDepth + 4 * lane;
      const uint32_t to = row + (16 * lane ^ swap);
      return arguments_.is_pointwise ? CopyPixels(k, to) : Gather<CopyQuad>(k, to);
    }
#pragma unroll 1
    for (int k = lane; k < kSliceDepth; k += 8) Gather<CopyFloat>(slice * kSliceDepth + k, row + (4 * k ^ swap));
  }

  __device__ static SliceInputs Read(uint32_t stage) {
    const int lane = threadIdx.x % 32;
    const uint32_t first = stage + (threadIdx.x / 32 * 16 + lane / 4) * kInputRowBytes;
    SliceInputs inputs;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const uint32_t from = first + (lane % 8 ^ 4 * half) * 16;
      inputs.quads[half][0] = ReadQuad(from);
      inputs.quads[half][1] = ReadQuad(from + 8 * kInputRowBytes);
    }
    return inputs;
  }

 private:
  static constexpr int kRows = 4;

  __device__ const float* words() const { return static_cast<const float*>(arguments_.input); }
  __device__ static int OwnRow() { return threadIdx.x / 32 * 16 + threadIdx.x % 32 / 8; }

  // It wraps for a corner in the padding, and comes right again for the taps inside the input.
  __device__ uint32_t Offset(uint32_t y, uint32_t x) const {
    return (y * arguments_.window.x.input + x) * arguments_.window.in_channels;
  }

  // Rows past the last one read the first pixel, and are not stored.
  __device__ void CopyPixels(int k, uint32_t to) const {
    const bool inside = k < arguments_.depth;
    const float* from = words() + (inside ? k : 0);
#pragma unroll
    for (int i = 0; i < kRows; ++i) CopyQuad(to + 4 * i * kInputRowBytes, from + corner_[i], inside);
  }

  template <void (*kCopy)(uint32_t, const void*, bool)>
  __device__ void Gather(int k, uint32_t to) const {
    const Window& window = arguments_.window;
    int rest = k;
    const int channel = arguments_.in_channels.Divide(rest);
    const uint32_t right = arguments_.filter_width.Divide(rest) * window.x.dilation;
    const uint32_t down = static_cast<uint32_t>(rest) * window.y.dilation;
    const uint32_t offset = Offset(down, right) + channel;
    const uint32_t width = k < arguments_.depth ? window.x.input : 0;
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const bool inside = top_[i] + down < static_cast<uint32_t>(window.y.input) && left_[i] + right < width;
      kCopy(to + 4 * i * kInputRowBytes, words() + (inside ? corner_[i] + offset : 0), inside);
    }
  }

  const TileArguments& arguments_;
  int top_[kRows];
  int left_[kRows];
  uint32_t corner_[kRows];
};

// A tile's weights for one slice are one stretch of the packed form.
template <Precision kPrecision, int kColumns, int kStages>
class WeightLoader {
 public:
  __device__ WeightLoader(const TileArguments& arguments, int first_column, int first_slice)
      : slice_bytes_(static_cast<size_t>(arguments.groups) * kGroupBytes<kPrecision>),
        bytes_(min(kColumns / kGroupColumns, arguments.groups - first_column / kGroupColumns) *
               kGroupBytes<kPrecision>),
        next_(static_cast<const char*>(arguments.weights) + first_slice * slice_bytes_ +
              static_cast<size_t>(first_column / kGroupColumns) * kGroupBytes<kPrecision>) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    if (threadIdx.x != 0) return;
    for (int stage = 0; stage < kStages; ++stage) MakeSignal(Signal(stage));
    PublishSignals();
#endif
  }

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  // The tensor cores may still be reading the current slice at the barrier, so the stage before it is the free one.
  static constexpr int kLag = 1;

  __device__ void LoadNext(int stage, uint32_t to) {
    if (threadIdx.x == 0) CopyBulk(to, next_, bytes_, Signal(stage));
    next_ += slice_bytes_;
  }

  __device__ void Await(int stage, int round) const { AwaitSignal(Signal(stage), round % 2); }

  // Brings the next slices as far as the L2 cache.
  __device__ void Prefetch(int slices) const {
    if (static_cast<int>(threadIdx.x) < min(slices, 32)) PrefetchBulk(next_ + threadIdx.x * slice_bytes_, bytes_);
  }
#else
  static constexpr int kLag = 0;

  // The copies join the inputs' group, so waiting for those is enough.
  __device__ void LoadNext(int /*stage*/, uint32_t to) {
    for (int i = threadIdx.x * 16; i < bytes_; i += blockDim.x * 16) CopyQuad(to + i, next_ + i, true);
    next_ += slice_bytes_;
  }

  __device__ void Await(int /*stage*/, int /*round*/) const {}
  __device__ void Prefetch(int /*slices*/) const {}
#endif

 private:
  __device__ static uint32_t Signal(int stage) {
    __shared__ uint64_t signals[kStages];
    return __cvta_generic_to_shared(signals + stage);
  }

  size_t slice_bytes_;
  int bytes_;
  const char* next_;
};

}  // namespace tfmini::gpu
