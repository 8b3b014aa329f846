// Block b of a cluster owns units [32 b, 32 b + 32), a unit to a lane. In a product, its warp w multiplies by the part
// of h that block w owns. Then warp r sums the parts for sequence r, advances its cells, and sends the new h straight
// into every block's shared memory.
#include <algorithm>

#include "kernels/gpu/rnn/unit.cuh"

// st.async came with CUDA 12.1.
#define TFMINI_HAS_ASYNC_STORES (CUDART_VERSION >= 12010)

namespace tfmini::gpu {
namespace {

constexpr int kLanes = 32;
constexpr int kWarps = kMostClusterRows;
constexpr int kMostBlocks = kWarps;

struct Shared {
  // Exchanges alternate between the two. Nobody can send the next but one before it has received everybody's next.
  float4 states[2][kMostClusterRows][kMostBlocks * kLanes / 4];
  union {
    float4 parts[kMostClusterRows][kMostBlocks][kLanes];
    float tiles[kWarps][kLanes][kLanes + 1];  // For transposing the weights.
  };
  uint64_t arrivals[2];
};

#if __CUDA_ARCH__ >= 900 && TFMINI_HAS_ASYNC_STORES

__device__ uint32_t SharedAddress(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

__device__ uint32_t InBlock(const void* pointer, int block) {
  uint32_t address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(SharedAddress(pointer)), "r"(block));
  return address;
}

__device__ void SyncCluster() { asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory"); }

// One thread's part in its cluster's products.
template <int kGates>
class Products {
 public:
  __device__ Products(Shared& shared, const float* weights, int units, int rows)
      : shared_(shared), rows_(rows), blocks_(gridDim.y) {
    if (threadIdx.x == 0) {
      for (uint64_t& arrival : shared.arrivals) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(SharedAddress(&arrival)) : "memory");
      }
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    LoadWeights(weights, units);
    SyncCluster();
  }

  // `value` is the unit's, in the warps that have a sequence.
  __device__ void Send(float value) {
    const uint64_t* arrival = &shared_.arrivals[exchange_ & 1];
    if (warp() < rows_) {
      constexpr int kQuads = kLanes / 4;
      const int quad = lane() % kQuads;
      float four[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) four[i] = __shfl_sync(~0U, value, 4 * quad + i);
      const float4* to = &shared_.states[exchange_ & 1][warp()][blockIdx.y * kQuads + quad];
#pragma unroll
      for (int first = 0; first < kMostBlocks; first += kLanes / kQuads) {
        const int block = first + lane() / kQuads;
        if (block >= blocks_) continue;
        asm volatile(
            "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%1, %2, %3, %4}, [%5];" ::"r"(
                InBlock(to, block)),
            "f"(four[0]), "f"(four[1]), "f"(four[2]), "f"(four[3]), "r"(InBlock(arrival, block))
            : "memory");
      }
    }
    if (threadIdx.x == (kWarps - 1) * kLanes) {
      const auto bytes = static_cast<uint32_t>(rows_ * blocks_ * kLanes * sizeof(float));
      asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(SharedAddress(arrival)), "r"(bytes)
                   : "memory");
    }
  }

  // Waits for what all blocks have sent, and sets gates [kFirst, kEnd) of `sums` in the warps that have a sequence.
  template <int kFirst, int kEnd>
  __device__ void Multiply(GateSums& sums) {
    Wait();
    for (int row = 0; row < rows_ && warp() < blocks_; ++row) {
      const float4* state = &shared_.states[exchange_ & 1][row][warp() * kLanes / 4];
      float part[kMostGates] = {};
#pragma unroll
      for (int k = 0; k < kLanes; k += 4) {
        const float4 h = state[k / 4];
#pragma unroll
        for (int g = kFirst; g < kEnd; ++g) {
          const float* w = &weights_[g][k];
          part[g] = fmaf(h.w, w[3], fmaf(h.z, w[2], fmaf(h.y, w[1], fmaf(h.x, w[0], part[g]))));
        }
      }
      shared_.parts[row][warp()][lane()] = {part[0], part[1], part[2], part[3]};
    }
    ++exchange_;
    __syncthreads();
    if (warp() >= rows_) return;
    float total[kMostGates] = {};
#pragma unroll
    for (int block = 0; block < kMostBlocks; ++block) {
      const float4 part = block < blocks_ ? shared_.parts[warp()][block][lane()] : float4{};
      total[0] += part.x, total[1] += part.y, total[2] += part.z, total[3] += part.w;
    }
#pragma unroll
    for (int g = kFirst; g < kEnd; ++g) sums.gate[g] = total[g];
  }

  __device__ static int lane() { return threadIdx.x % kLanes; }
  __device__ static int warp() { return threadIdx.x / kLanes; }

 private:
  // Reads whole lines, with a lane for each k, and then swaps the roles of lane and register.
  __device__ void LoadWeights(const float* weights, int units) {
    const int k = warp() * kLanes + lane();
#pragma unroll
    for (int g = 0; g < kGates; ++g) {
#pragma unroll
      for (int i = 0; i < kLanes; ++i) {
        const int unit = blockIdx.y * kLanes + i;
        weights_[g][i] = unit < units && k < units ? weights[(g * units + unit) * units + k] : 0;
      }
    }
    auto& tile = shared_.tiles[warp()];
#pragma unroll
    for (int g = 0; g < kGates; ++g) {
#pragma unroll
      for (int i = 0; i < kLanes; ++i) tile[i][lane()] = weights_[g][i];
      __syncwarp();
#pragma unroll
      for (int i = 0; i < kLanes; ++i) weights_[g][i] = tile[lane()][i];
      __syncwarp();
    }
  }

  __device__ void Wait() const {
    for (uint32_t done = 0; done == 0;) {
      asm volatile("{\n.reg .pred p;\nmbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\nselp.u32 %0, 1, 0, p;\n}"
                   : "=r"(done)
                   : "r"(SharedAddress(&shared_.arrivals[exchange_ & 1])), "r"(exchange_ >> 1 & 1)
                   : "memory");
    }
  }

  Shared& shared_;
  int rows_;
  int blocks_;
  uint32_t exchange_ = 0;
  float weights_[kGates][kLanes];
};

#endif

// The grid is groups of sequences, by the blocks of a cluster, by directions.
template <CellKind kKind>
__global__ __launch_bounds__(kWarps* kLanes,
                             1) void RunResident([[maybe_unused]] const __grid_constant__ LayerLaunch layer,
                                                 [[maybe_unused]] int group_rows) {
#if __CUDA_ARCH__ >= 900 && TFMINI_HAS_ASYNC_STORES
  extern __shared__ float4 memory[];
  using Cell = Unit<kKind>;
  const int direction = blockIdx.z;
  const DirectionRun& run = layer.run.direction[direction];
  const int units = static_cast<int>(layer.cell.units);
  const int steps = static_cast<int>(layer.run.steps);
  const int64_t first = int64_t{blockIdx.x} * group_rows;
  const int rows = static_cast<int>(min(int64_t{group_rows}, layer.run.batch - first));
  Products<Cell::kGates> products(*reinterpret_cast<Shared*>(memory), layer.operands[direction].recurrent, units, rows);

  int longest = run.lengths != nullptr ? 0 : steps;
  for (int row = 0; row < rows && run.lengths != nullptr; ++row)
    longest = max(longest, min(run.lengths[first + row], steps));
  const int column = blockIdx.y * kLanes + products.lane();
  const bool has_unit = products.warp() < rows && column < units;
  Cell unit(layer, direction, has_unit ? first + products.warp() : first, has_unit ? column : 0);
  const int forward = run.backward ? -1 : 1;
  int time = run.backward ? longest - 1 : 0;
  StepInput next = {};
  if (has_unit) {
    unit.Start();
    for (int idle = longest; idle < steps; ++idle) unit.PutZero(idle);
    if (longest > 0) next = unit.Read(time);
  }

  if (longest > 0) products.Send(unit.h());
  for (int left = longest - 1; left >= 0; --left, time += forward) {
    const StepInput input = next;
    if (has_unit && left > 0) next = unit.Read(time + forward);
    GateSums sums = {};
    products.template Multiply<0, Cell::kDirectGates>(sums);
    if constexpr (kKind == CellKind::kGruResetFirst) {
      products.Send(has_unit ? unit.ResetState(input, sums) : 0);
      products.template Multiply<2, 3>(sums);
    }
    if (has_unit) unit.Step(time, input, sums);
    if (left > 0) products.Send(unit.h());
    if (has_unit) unit.Put(time);
  }
  if (has_unit) unit.Store();
  SyncCluster();
#endif
}

auto KernelFor(const RecurrentCell& cell) {
  // In the order of CellKind.
  constexpr decltype(&RunResident<CellKind::kLstm>) kKernels[] = {
      RunResident<CellKind::kSimple>, RunResident<CellKind::kLstm>, RunResident<CellKind::kGru>,
      RunResident<CellKind::kGruResetFirst>};
  return kKernels[static_cast<size_t>(cell.kind)];
}

// Asynchronous stores need a real cluster, which has two blocks at least.
cudaLaunchConfig_t Configure(const RecurrentCell& cell, unsigned groups, unsigned directions,
                             cudaLaunchAttribute& cluster) {
  const unsigned blocks = std::max<unsigned>(2, (cell.units + kLanes - 1) / kLanes);
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {1, blocks, 1};
  cudaLaunchConfig_t config = {};
  config.gridDim = {groups, blocks, directions};
  config.blockDim = kWarps * kLanes;
  config.dynamicSmemBytes = sizeof(Shared);
  config.attrs = &cluster;
  config.numAttrs = 1;
  return config;
}

}  // namespace

int ResidentClusters(const RecurrentCell& cell) {
  if (!TFMINI_HAS_ASYNC_STORES || cell.units > kMostBlocks * kLanes) return 0;
  const auto kernel = KernelFor(cell);
  cudaLaunchAttribute cluster = {};
  const cudaLaunchConfig_t config = Configure(cell, 1, 1, cluster);
  cudaFuncAttributes compiled = {};
  int clusters = 0;
  if (cudaFuncGetAttributes(&compiled, kernel) == cudaSuccess && compiled.ptxVersion >= 90 &&
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Shared)) == cudaSuccess &&
      cudaOccupancyMaxActiveClusters(&clusters, kernel, &config) == cudaSuccess) {
    return clusters;
  }
  cudaGetLastError();
  return 0;
}

cudaError_t LaunchResident(cudaStream_t stream, const LayerLaunch& layer, int clusters) {
  const auto share = [](int64_t count, int64_t among) { return (count + among - 1) / among; };
  const int64_t batch = layer.run.batch;
  const int64_t at_once = std::max(clusters / layer.run.directions, 1);
  const int64_t rows = share(batch, at_once * share(batch, at_once * kMostClusterRows));
  cudaLaunchAttribute cluster = {};
  cudaLaunchConfig_t config = Configure(layer.cell, share(batch, rows), layer.run.directions, cluster);
  config.stream = stream;
  return cudaLaunchKernelEx(&config, KernelFor(layer.cell), layer, static_cast<int>(rows));
}

}  // namespace tfmini::gpu
