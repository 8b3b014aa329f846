// The two ways in which a tile's sums, with their epilogue, reach the output.
#pragma once

#include "kernels/gpu/products/tile_operands.cuh"

namespace tfmini::gpu {

// Straight from the registers, for a block that has the whole depth, and channels in multiples of 8.
template <int kColumns>
class DirectWriter {
 public:
  __device__ DirectWriter(const TileArguments& arguments, int first_row, int first_column)
      : arguments_(arguments),
        row_(first_row + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4),
        column_(first_column + threadIdx.x % 4 * 8) {}

  // As far as the L2 cache.
  __device__ void PrefetchResidual() const {
    const Source residual = arguments_.finish.residual;
    const int bytes = residual.type == Element::kFloat32 ? 4 : 2;
    const int band = threadIdx.x % 4;
    for (int row = 0; row < 2 && residual.data != nullptr; ++row) {
      if (band >= kBands || !Exists(band, row)) continue;
      asm volatile("prefetch.global.L2 [%0];" ::"l"(static_cast<const char*>(residual.data) +
                                                    size_t{Offset(band, row)} * bytes));
    }
  }

  template <class Sums>
  __device__ void Write(const Sums& sums) const {
    const Finish& finish = arguments_.finish;
    Addends next = AddendsOf(0);
#pragma unroll
    for (int band = 0; band < kBands && Exists(band, 0); ++band) {
      const Addends addends = next;
      if (band + 1 < kBands) next = AddendsOf(band + 1);
      Floats<16> both;
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        Eight values = sums.Channels(band, row) + addends.bias;
        if (finish.residual.data != nullptr) values = values + Widened(finish.residual.type, addends.residuals[row]);
        for (int i = 0; i < 8; ++i) both.lanes[8 * row + i] = values.lanes[i];
      }
      both = Activate(finish, both);
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        Eight values;
        for (int i = 0; i < 8; ++i) values.lanes[i] = both.lanes[8 * row + i];
        if (Exists(band, row)) gpu::Write(finish.output, Offset(band, row), values);
      }
    }
  }

 private:
  static constexpr int kBands = kColumns / kBandColumns;

  struct Addends {
    Eight bias;
    Eight residuals[2];  // As they are stored.
  };

  __device__ bool Exists(int band, int row) const {
    return row_ + 8 * row < arguments_.rows && column_ + band * kBandColumns < arguments_.window.out_channels;
  }
  __device__ uint32_t Offset(int band, int row) const {
    return (row_ + 8 * row) * arguments_.window.out_channels + column_ + band * kBandColumns;
  }

  __device__ Addends AddendsOf(int band) const {
    const Finish& finish = arguments_.finish;
    Addends addends;
    addends.bias =
        finish.bias != nullptr && Exists(band, 0) ? Eight::At(finish.bias + column_ + band * kBandColumns) : Eight{};
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      if (finish.residual.data != nullptr && Exists(band, row))
        addends.residuals[row] = Fetch<8>(finish.residual, Offset(band, row));
    }
    return addends;
  }

  const TileArguments& arguments_;
  int row_;
  int column_;
};

// Takes the sums through shared memory, so that a warp stores whole rows and a cluster can add its parts.
template <int kRows, int kColumns>
class TileWriter {
 public:
  __device__ TileWriter(const TileArguments& arguments, int first_row, int first_column)
      : arguments_(arguments), first_row_(first_row), column_(first_column + threadIdx.x % kLanesAcross * 4) {}

  __device__ void PrefetchBias() const {
    if (threadIdx.x < kLanesAcross && column_ < channels()) gpu::PrefetchBias(arguments_.finish, column_);
  }

  // Starts to load the bias and the first residuals.
  __device__ void LoadAddends() {
    if (quad().count <= 0) return;
    bias_ = quad().Bias(arguments_.finish, column_);
#pragma unroll
    for (int i = 0; i < kBatch; ++i) LoadResidual(i, FirstRow() + i * RowStep());
  }

  template <class Sums>
  __device__ void Stage(const Sums& sums, float* shared) const {
    __syncthreads();
    float* own = shared + (threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4) * kPitch + threadIdx.x % 4 * 8;
#pragma unroll
    for (int i = 0; i < kColumns / kBandColumns * 2; ++i)
      sums.Channels(i / 2, i % 2).StoreAt(own + i % 2 * 8 * kPitch + i / 2 * kBandColumns);
  }

  __device__ void Write(const float* shared) {
    const Finish& finish = arguments_.finish;
    const int end = quad().count > 0 ? EndRow() : 0;
    gridDim.y > 1 ? SyncCluster() : __syncthreads();

    const uint32_t column = __cvta_generic_to_shared(shared + threadIdx.x % kLanesAcross * 4);
#pragma unroll 1
    for (int row = FirstRow(); row < end;) {
#pragma unroll
      for (int i = 0; i < kBatch; ++i, row += RowStep()) {
        if (row >= end) break;
        Four sum = SumOfParts(column + row * kPitch * sizeof(float)) + bias_;
        if (finish.residual.data != nullptr) sum = sum + Widened(finish.residual.type, residuals_[i]);
        LoadResidual(i, row + kBatch * RowStep());
        quad().Store(finish.output, Offset(row), Activate(finish, sum));
      }
    }
    // A block's shared memory must outlive the others' reads.
    if (gridDim.y > 1) {
      __syncwarp();
      MeetCluster();
    }
  }

 private:
  static constexpr int kPitch = kColumns + 4;
  static constexpr int kLanesAcross = kColumns / 4;
  static constexpr int kWarpRows = 32 / kLanesAcross;
  static constexpr int kBatch = 4;  // The residuals that a thread has in flight.

  // The warps of a cluster take turns at the tile's rows.
  __device__ static int FirstRow() {
    return (threadIdx.x / 32 * gridDim.y + blockIdx.y) * kWarpRows + threadIdx.x % 32 / kLanesAcross;
  }
  __device__ static int RowStep() { return kRows / 16 * kWarpRows * gridDim.y; }
  __device__ int EndRow() const { return min(kRows, arguments_.rows - first_row_); }
  __device__ int channels() const { return arguments_.window.out_channels; }
  __device__ int Offset(int row) const { return (first_row_ + row) * channels() + column_; }

  __device__ Quad quad() const { return {arguments_.writes_quads, channels() - column_}; }

  __device__ void LoadResidual(int i, int row) {
    const Source residual = arguments_.finish.residual;
    if (residual.data != nullptr && row < EndRow()) residuals_[i] = quad().Fetch(residual, Offset(row));
  }

  __device__ static Four SumOfParts(uint32_t address) {
    const auto four = [](float4 x) { return Four{{x.x, x.y, x.z, x.w}}; };
    if (gridDim.y == 1) return four(ReadQuad(address));
    Four parts[kMostSplit];
#pragma unroll
    for (int i = 0; i < kMostSplit; ++i) parts[i] = i < gridDim.y ? four(ReadQuadOfBlock(address, i)) : Four{};
#pragma unroll
    for (int i = 1; i < kMostSplit; ++i) parts[0] = parts[0] + parts[i];
    return parts[0];
  }

  const TileArguments& arguments_;
  int first_row_;
  int column_;
  Four bias_;
  Four residuals_[kBatch];
};

}  // namespace tfmini::gpu
