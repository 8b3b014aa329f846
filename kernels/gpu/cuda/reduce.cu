#include "kernels/gpu/cuda/early_launch.cuh"
#include "kernels/gpu/cuda/floats.cuh"
#include "kernels/gpu/cuda/reduce.h"

namespace tfmini::gpu {
namespace {

// The most elements that one thread of a chunk combines in a row, which also bounds the rounding error of sums.
constexpr uint32_t kLongestRun = 64;

// A block's threads are [slabs, lanes, columns], all powers of two. A slab is one chunk of one outer position, and its
// lanes share the work on a column. Neighbouring threads read neighbouring elements, however short `inner` is.
struct Tiling {
  explicit Tiling(AxisView view, uint32_t most_columns = 32)
      : view(view),
        columns(LanesFor(view.inner, most_columns)),
        lanes(LanesFor((view.length + 3) / 4, kBlockThreads / columns)),
        column_tiles((view.inner + columns - 1) / columns),
        chunk_length(lanes * kLongestRun),
        chunks((view.length + chunk_length - 1) / chunk_length) {}

  uint32_t Blocks() const { return BlocksFor(uint64_t{view.outer} * chunks * lanes * columns) * column_tiles; }

  AxisView view;
  uint32_t columns;
  uint32_t lanes;
  uint32_t column_tiles;
  uint32_t chunk_length;
  uint32_t chunks;
};

template <class T>
__device__ T IdentityOf(ReduceOp op) {
  if (op == ReduceOp::kSum || op == ReduceOp::kProduct) return op == ReduceOp::kSum ? 0 : 1;
  if constexpr (std::is_integral_v<T>) {
    return op == ReduceOp::kMin ? INT64_MAX : INT64_MIN;
  } else {
    return op == ReduceOp::kMin ? INFINITY : -INFINITY;
  }
}

template <class T>
__device__ T Combined(ReduceOp op, T a, T b) {
  if (op == ReduceOp::kSum) return Plus(a, b);
  return op == ReduceOp::kProduct ? Times(a, b) : op == ReduceOp::kMin ? Smaller(a, b) : Larger(a, b);
}

template <class T>
struct Arithmetic {
  using State = T;
  __device__ T Start() const { return IdentityOf<T>(op); }
  __device__ T Read(uint32_t at, uint32_t /*position*/) const { return Load<T>(x, at); }
  __device__ T Combine(T a, T b) const { return Combined(op, a, b); }
  __device__ void Write(uint32_t at, T result) const { Store<T>(y, at, result / static_cast<T>(divisor)); }

  ReduceOp op;
  uint32_t divisor;
  Source x;
  Target y;
};

// With no branch between them, several loads are in flight at once.
struct FloatSum : Arithmetic<float> {
  __device__ float Read(uint32_t at, uint32_t /*position*/) const { return ReadAs<float>(x, at); }
  __device__ float Combine(float a, float b) const { return a + b; }
};

// Positions count vectors of four columns.
template <Element kType>
struct QuadSum {
  using State = Four;
  __device__ Four Start() const { return {}; }
  __device__ Four Read(uint32_t at, uint32_t /*position*/) const { return gpu::Read<4>({x, kType}, 4 * at); }
  __device__ Four Combine(Four a, Four b) const { return a + b; }
  __device__ void Write(uint32_t at, Four sums) const {
    for (float& sum : sums.lanes) sum /= static_cast<float>(divisor);
    gpu::Write(y, 4 * at, sums);
  }

  uint32_t divisor;
  const void* x;
  Target y;
};

bool SumsQuads(ReduceOp op, AxisView view, Source x) {
  return op == ReduceOp::kSum && x.type < Element::kFloat64 && view.inner % 4 == 0 && IsQuadAligned(x.data, x.type);
}

// Few columns to a block leave each thread of a small batch a short run.
Tiling TilingOf(ReduceOp op, AxisView view, Source x) {
  return SumsQuads(op, view, x) ? Tiling({view.outer, view.length, view.inner / 4}, 8) : Tiling(view);
}

template <class T>
struct Extreme {
  struct State {
    T value;
    uint32_t position;
  };
  __device__ State Start() const { return {start, 0}; }
  __device__ State Read(uint32_t at, uint32_t position) const { return {Load<T>(x, at), position}; }
  // A NaN is only ever `b`, and loses.
  __device__ State Combine(State a, State b) const {
    const bool better = greatest ? b.value > a.value : b.value < a.value;
    return better || (b.value == a.value && b.position < a.position) ? b : a;
  }
  __device__ void Write(uint32_t at, State result) const { Store<int64_t>(y, at, result.position); }

  bool greatest;
  T start;
  Source x;
  Target y;
};

template <class Rule>
__global__ void ReduceTiles(Tiling tiling, Rule rule) {
  __shared__ typename Rule::State partial[kBlockThreads];
  const AxisView view = tiling.view;
  const uint32_t slab_threads = tiling.lanes * tiling.columns;
  const uint32_t slab = blockIdx.x / tiling.column_tiles * (kBlockThreads / slab_threads) + threadIdx.x / slab_threads;
  const uint32_t lane = threadIdx.x % slab_threads / tiling.columns;
  const uint32_t column = blockIdx.x % tiling.column_tiles * tiling.columns + threadIdx.x % tiling.columns;
  const bool inside = slab < view.outer * tiling.chunks && column < view.inner;

  AwaitInputs();
  auto state = rule.Start();
  if (inside) {
    const uint32_t first = slab / tiling.chunks * view.length * view.inner + column;
    const uint32_t begin = slab % tiling.chunks * tiling.chunk_length;
    const uint32_t end = min(begin + tiling.chunk_length, view.length);
#pragma unroll 8
    for (uint32_t j = begin + lane; j < end; j += tiling.lanes) {
      state = rule.Combine(state, rule.Read(first + j * view.inner, j));
    }
  }
  partial[threadIdx.x] = state;
  for (uint32_t half = tiling.lanes / 2; half > 0; half /= 2) {
    __syncthreads();
    if (lane < half) partial[threadIdx.x] = state = rule.Combine(state, partial[threadIdx.x + half * tiling.columns]);
  }
  if (inside && lane == 0) rule.Write(slab * view.inner + column, state);
}

// `lanes` threads share a line. Each takes one stretch of it, and first tells those after it the total of that.
template <class T>
__global__ void ScanLines(ReduceOp op, bool exclusive, bool reverse, AxisView view, uint32_t lanes, Source x,
                          Target y) {
  __shared__ T totals[kBlockThreads];
  const uint32_t line = ThreadNumber() / lanes;
  const uint32_t lane = threadIdx.x % lanes;
  const uint32_t stretch = (view.length + lanes - 1) / lanes;
  const uint32_t begin = lane * stretch;
  const uint32_t end = line < view.outer * view.inner ? min(begin + stretch, view.length) : 0;
  const uint32_t first = line / view.inner * view.length * view.inner + line % view.inner;
  const auto at = [&](uint32_t j) { return first + (reverse ? view.length - 1 - j : j) * view.inner; };
  T total = IdentityOf<T>(op);
  if (lanes > 1) {
    for (uint32_t j = begin; j < end; ++j) total = Combined(op, total, Load<T>(x, at(j)));
    totals[threadIdx.x] = total;
    __syncthreads();
    total = IdentityOf<T>(op);
    for (uint32_t before = threadIdx.x - lane; before < threadIdx.x; ++before)
      total = Combined(op, total, totals[before]);
  }
#pragma unroll 1
  for (uint32_t j = begin; j < end; ++j) {
    const T next = Combined(op, total, Load<T>(x, at(j)));
    Store<T>(y, at(j), exclusive ? total : next);
    total = next;
  }
}

template <class Rule>
cudaError_t LaunchTiles(cudaStream_t stream, const Tiling& tiling, const Rule& rule) {
  return LaunchEarly(stream, ReduceTiles<Rule>, {tiling.Blocks(), kBlockThreads}, tiling, rule);
}

}  // namespace

uint32_t ReductionChunks(ReduceOp op, AxisView view, Source x) { return TilingOf(op, view, x).chunks; }

cudaError_t LaunchReduce(cudaStream_t stream, ReduceOp op, AxisView view, uint32_t divisor, Source x, Target y) {
  const Tiling tiling = TilingOf(op, view, x);
  if (SumsQuads(op, view, x)) {
    if (x.type == Element::kFloat32) return LaunchTiles(stream, tiling, QuadSum<Element::kFloat32>{divisor, x.data, y});
    if (x.type == Element::kFloat16) return LaunchTiles(stream, tiling, QuadSum<Element::kFloat16>{divisor, x.data, y});
    return LaunchTiles(stream, tiling, QuadSum<Element::kBFloat16>{divisor, x.data, y});
  }
  if (op == ReduceOp::kSum && x.type == Element::kFloat32)
    return LaunchTiles(stream, tiling, FloatSum{{op, divisor, x, y}});
  return WithComputeType(x.type, [&](auto zero) {
    LaunchTiles(stream, tiling, Arithmetic<decltype(zero)>{op, divisor, x, y});
  });
}

cudaError_t LaunchArgExtreme(cudaStream_t stream, bool greatest, double finite_limit, AxisView view, Source x,
                             Target y) {
  Tiling tiling(view);
  tiling.chunk_length = view.length;
  tiling.chunks = 1;
  return WithComputeType(x.type, [&](auto start) {
    using T = decltype(start);
    if constexpr (std::is_integral_v<T>) {
      start = greatest ? INT64_MIN : INT64_MAX;
    } else {
      start = static_cast<T>(greatest ? -finite_limit : finite_limit);
    }
    LaunchTiles(stream, tiling, Extreme<T>{greatest, start, x, y});
  });
}

cudaError_t LaunchScan(cudaStream_t stream, ReduceOp op, bool exclusive, bool reverse, AxisView view, Source x,
                       Target y) {
  // The product of a stretch could overflow where no running product does.
  constexpr uint32_t kShortestStretch = 64;
  const uint32_t lanes = op == ReduceOp::kSum ? LanesFor(view.length / kShortestStretch, kBlockThreads) : 1;
  return WithComputeType(x.type, [&](auto zero) {
    ScanLines<decltype(zero)><<<BlocksFor(view.outer * view.inner * lanes), kBlockThreads, 0, stream>>>(
        op, exclusive, reverse, view, lanes, x, y);
  });
}

}  // namespace tfmini::gpu
