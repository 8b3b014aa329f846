#include "kernels/gpu/cuda/elements.cuh"
#include "kernels/gpu/cuda/reduce.h"

namespace tfmini::gpu {
namespace {

// The most elements that one thread of a chunk combines in a row, which also bounds the rounding error of sums.
constexpr uint32_t kLongestRun = 64;

// A block's threads are [slabs, lanes, columns], all powers of two. A slab is one chunk of one outer position, and its
// lanes share the work on a column. Neighbouring threads read neighbouring elements, however short `inner` is.
struct Tiling {
  explicit Tiling(AxisView view)
      : view(view),
        columns(LanesFor(view.inner, 32)),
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

  auto state = rule.Start();
  if (inside) {
    const uint32_t first = slab / tiling.chunks * view.length * view.inner + column;
    const uint32_t begin = slab % tiling.chunks * tiling.chunk_length;
    const uint32_t end = min(begin + tiling.chunk_length, view.length);
#pragma unroll 4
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

template <class T>
__global__ void ScanLines(ReduceOp op, bool exclusive, bool reverse, AxisView view, Source x, Target y) {
  const uint32_t line = ThreadNumber();
  if (line >= view.outer * view.inner) return;
  const uint32_t first = line / view.inner * view.length * view.inner + line % view.inner;
  T total = IdentityOf<T>(op);
#pragma unroll 1
  for (uint32_t j = 0; j < view.length; ++j) {
    const uint32_t at = first + (reverse ? view.length - 1 - j : j) * view.inner;
    const T next = Combined(op, total, Load<T>(x, at));
    Store<T>(y, at, exclusive ? total : next);
    total = next;
  }
}

}  // namespace

uint32_t ReductionChunks(AxisView view) { return Tiling(view).chunks; }

cudaError_t LaunchReduce(cudaStream_t stream, ReduceOp op, AxisView view, uint32_t divisor, Source x, Target y) {
  const Tiling tiling(view);
  if (op == ReduceOp::kSum && x.type == Element::kFloat32) {
    ReduceTiles<<<tiling.Blocks(), kBlockThreads, 0, stream>>>(tiling, FloatSum{{op, divisor, x, y}});
    return cudaGetLastError();
  }
  return WithComputeType(x.type, [&](auto zero) {
    ReduceTiles<<<tiling.Blocks(), kBlockThreads, 0, stream>>>(tiling, Arithmetic<decltype(zero)>{op, divisor, x, y});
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
    ReduceTiles<<<tiling.Blocks(), kBlockThreads, 0, stream>>>(tiling, Extreme<T>{greatest, start, x, y});
  });
}

cudaError_t LaunchScan(cudaStream_t stream, ReduceOp op, bool exclusive, bool reverse, AxisView view, Source x,
                       Target y) {
  return WithComputeType(x.type, [&](auto zero) {
    ScanLines<decltype(zero)>
        <<<BlocksFor(view.outer * view.inner), kBlockThreads, 0, stream>>>(op, exclusive, reverse, view, x, y);
  });
}

}  // namespace tfmini::gpu
