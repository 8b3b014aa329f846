// One warp's share of a tile: 16 rows, whose inputs it holds in registers, times packed weights in shared memory.
// On sm_90a four warps multiply together and in the background; elsewhere each does so alone and at once.
#pragma once

#include "kernels/gpu/cuda/floats.cuh"
#include "kernels/gpu/products/tiles.h"

namespace tfmini::gpu {

// Lane l holds rows l / 4 and l / 4 + 8 of a slice, and of each the quads l % 4 and l % 4 + 4.
struct SliceInputs {
  float4 quads[2][2];  // By half of the slice, then by row.
};

// One instruction's inputs. Its weights take kStepBytes of each group.
using Step = uint32_t[4];
constexpr int kStepBytes = 256;

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

#define TFMINI_SUMS4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define TFMINI_SUMS16(i) TFMINI_SUMS4(i), TFMINI_SUMS4(i + 4), TFMINI_SUMS4(i + 8), TFMINI_SUMS4(i + 12)
#define TFMINI_FIRST16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define TFMINI_NEXT16 "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define TFMINI_FACTORS "r"(step[0]), "r"(step[1]), "r"(step[2]), "r"(step[3]), "l"(matrix), "n"(int{kAdds})
#define TFMINI_MULTIPLY32(types, tail)                                         \
  asm volatile("wgmma.mma_async.sync.aligned.m64n32" types " {" TFMINI_FIRST16 \
               "}, {%16, %17, %18, %19}, %20, %21, " tail ";"                  \
               : TFMINI_SUMS16(0)                                              \
               : TFMINI_FACTORS)
#define TFMINI_MULTIPLY64(types, tail)                                                            \
  asm volatile("wgmma.mma_async.sync.aligned.m64n64" types " {" TFMINI_FIRST16 ", " TFMINI_NEXT16 \
               "}, {%32, %33, %34, %35}, %36, %37, " tail ";"                                     \
               : TFMINI_SUMS16(0), TFMINI_SUMS16(16)                                              \
               : TFMINI_FACTORS)

template <Precision kPrecision, bool kAdds, int kCount>
__device__ void MultiplyStep(float (&all_sums)[kCount], const Step& step, uint32_t weights) {
  constexpr uint64_t kStrides = uint64_t{kGroupBytes<kPrecision> / 16} << 32 | uint64_t{kStepBytes / 2 / 16} << 16;
#pragma unroll
  for (int first = 0; first < kCount; first += 32) {
    float* sums = all_sums + first;
    const uint64_t matrix = kStrides | (weights + first / 4 * kGroupBytes<kPrecision>) % (1 << 18) / 16;
    if constexpr (kPrecision == Precision::kFp16 && kCount == 16) {
      TFMINI_MULTIPLY32("k16.f32.f16.f16", "1, 1, 0");
    } else if constexpr (kPrecision == Precision::kFp16) {
      TFMINI_MULTIPLY64("k16.f32.f16.f16", "1, 1, 0");
    } else if constexpr (kPrecision == Precision::kBf16 && kCount == 16) {
      TFMINI_MULTIPLY32("k16.f32.bf16.bf16", "1, 1, 0");
    } else if constexpr (kPrecision == Precision::kBf16) {
      TFMINI_MULTIPLY64("k16.f32.bf16.bf16", "1, 1, 0");
    } else if constexpr (kCount == 16) {
      TFMINI_MULTIPLY32("k8.f32.tf32.tf32", "1, 1");
    } else {
      TFMINI_MULTIPLY64("k8.f32.tf32.tf32", "1, 1");
    }
  }
}

#undef TFMINI_SUMS4
#undef TFMINI_SUMS16
#undef TFMINI_FIRST16
#undef TFMINI_NEXT16
#undef TFMINI_FACTORS
#undef TFMINI_MULTIPLY32
#undef TFMINI_MULTIPLY64

__device__ inline void BeginSteps() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void EndSteps() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
__device__ inline void AwaitSteps() { asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory"); }

#else

template <Precision kPrecision, bool kAdds, int kCount>
__device__ void MultiplyStep(float (&all_sums)[kCount], const Step& step, uint32_t weights) {
#pragma unroll
  for (int first = 0; first < kCount; first += 4) {
    float* sums = all_sums + first;
    if (!kAdds) sums[0] = sums[1] = sums[2] = sums[3] = 0;
    uint32_t matrix[2];
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                 : "=r"(matrix[0]), "=r"(matrix[1])
                 : "r"(weights + first / 4 * kGroupBytes<kPrecision> + threadIdx.x % 16 * 16)
                 : "memory");
#define TFMINI_MULTIPLY(types)                                                                          \
  asm("mma.sync.aligned.m16n8" types " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                      \
      : "r"(step[0]), "r"(step[1]), "r"(step[2]), "r"(step[3]), "r"(matrix[0]), "r"(matrix[1]))
    if constexpr (kPrecision == Precision::kFp16) {
      TFMINI_MULTIPLY("k16.row.col.f32.f16.f16.f32");
    } else if constexpr (kPrecision == Precision::kBf16) {
      TFMINI_MULTIPLY("k16.row.col.f32.bf16.bf16.f32");
    } else {
      TFMINI_MULTIPLY("k8.row.col.f32.tf32.tf32.f32");
    }
#undef TFMINI_MULTIPLY
  }
}

__device__ inline void BeginSteps() {}
__device__ inline void EndSteps() {}
__device__ inline void AwaitSteps() {}

#endif

// A slice's inputs, rounded, and in the registers where the instructions want them.
template <Precision kPrecision>
struct Fragments {
  static constexpr int kSteps = 4;

  __device__ explicit Fragments(const SliceInputs& inputs) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        const float4 quad = inputs.quads[half][row];
        Set(2 * half, row, quad.x);
        Set(2 * half, row + 2, quad.y);
        Set(2 * half + 1, row, quad.z);
        Set(2 * half + 1, row + 2, quad.w);
      }
    }
  }

  __device__ void Set(int step, int i, float x) {
    if constexpr (kPrecision >= Precision::kFp16) {
      asm volatile("mov.b32 %0, %1;" : "=r"(high[step][i]) : "f"(x));
    } else if constexpr (kPrecision == Precision::kTf32) {
      asm volatile("cvt.rna.tf32.f32 %0, %1;" : "=r"(high[step][i]) : "f"(x));
    } else {
      // The high part stays finite. So an infinity is in the low part alone, which meets only the weights' high parts,
      // and not a low part of zero or of the other sign.
      constexpr float kLargestTf32 = 0x1.ffcp127F;
      high[step][i] = (__float_as_uint(fminf(fmaxf(x, -kLargestTf32), kLargestTf32)) + 0x1000) & 0xffffe000;
      low[step][i] = __float_as_uint(x - __uint_as_float(high[step][i]));
      asm volatile("" : "+r"(high[step][i]), "+r"(low[step][i]));
    }
  }

  Step high[kSteps];
  Step low[kSteps];  // Only in kFp32.
};

// Lane l holds, of each group of columns, the pair l % 4 in row l / 4 and then in row l / 4 + 8.
template <Precision kPrecision, int kColumns>
class WarpSums {
 public:
  static constexpr int kCount = kColumns / 2;

  // The weights and the sums are in use until Await.
  __device__ void Multiply(const Fragments<kPrecision>& inputs, uint32_t weights) {
    constexpr int kSteps = Fragments<kPrecision>::kSteps;
    BeginSteps();
    if constexpr (kSplitsFactors) {
      // The small products come first, while rounding the sum costs nothing.
      MultiplyStep<kPrecision, false>(running_, inputs.low[0], weights);
#pragma unroll
      for (int i = 0; i < kSteps; ++i) {
        if (i > 0) MultiplyStep<kPrecision, true>(running_, inputs.low[i], weights + i * kStepBytes);
        MultiplyStep<kPrecision, true>(running_, inputs.high[i], weights + (kSteps + i) * kStepBytes);
      }
    }
#pragma unroll
    for (int i = 0; i < kSteps; ++i) MultiplyStep<kPrecision, true>(running_, inputs.high[i], weights + i * kStepBytes);
    EndSteps();
  }

  __device__ void Await() {
    AwaitSteps();
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      asm volatile("" : "+f"(running_[i]));  // Keeps the compiler from reading it earlier.
      if constexpr (kSplitsFactors) total_[i] += running_[i];
    }
  }

  // The channels from 8 * (l % 4) on, in one band of one of the two rows.
  __device__ Eight Channels(int band, int row) const {
    const float* sums = (kSplitsFactors ? total_ : running_) + band * kBandColumns / 2 + 2 * row;
    return {{sums[0], sums[1], sums[4], sums[5], sums[8], sums[9], sums[12], sums[13]}};
  }

 private:
  static constexpr bool kSplitsFactors = kPrecision == Precision::kFp32;

  float running_[kCount] = {};
  float total_[kCount] = {};
};

}  // namespace tfmini::gpu
