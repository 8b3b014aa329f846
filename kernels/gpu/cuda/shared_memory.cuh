// Copies into shared memory that run in the background, and reads from it. Addresses there are 32-bit numbers.
#pragma once

#include <cstdint>

namespace tfmini::gpu {

// These write zeros, and read nothing, unless `inside`.
__device__ inline void CopyQuad(uint32_t to, const void* from, bool inside) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(inside ? 16 : 0) : "memory");
}
__device__ inline void CopyFloat(uint32_t to, const void* from, bool inside) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(to), "l"(from), "r"(inside ? 4 : 0) : "memory");
}

__device__ inline void EndCopyGroup() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all of this thread's groups but the last kPending.
template <int kPending>
__device__ void AwaitCopyGroups() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

__device__ inline float4 ReadQuad(uint32_t from) {
  float4 x;
  asm volatile("ld.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
               : "=f"(x.x), "=f"(x.y), "=f"(x.z), "=f"(x.w)
               : "r"(from)
               : "memory");
  return x;
}

#if __CUDA_ARCH__ >= 900

// A signal is 8 bytes that tell when a bulk copy has landed. Its phase flips with each copy.
__device__ inline void MakeSignal(uint32_t signal) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(signal) : "memory");
}
__device__ inline void PublishSignals() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

__device__ inline void CopyBulk(uint32_t to, const void* from, int bytes, uint32_t signal) {
  asm volatile(
      "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2;\n"
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to),
      "l"(from), "r"(bytes), "r"(signal)
      : "memory");
}

__device__ inline void AwaitSignal(uint32_t signal, int phase) {
  asm volatile(
      "{\n"
      ".reg .pred landed;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 landed, [%0], %1;\n"
      "@!landed bra again;\n"
      "}" ::"r"(signal),
      "r"(phase)
      : "memory");
}

__device__ inline void PrefetchBulk(const void* from, int bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes));
}

// Afterwards each block sees what the others wrote to their shared memory.
__device__ inline void SyncCluster() {
  asm volatile("barrier.cluster.arrive.aligned;\nbarrier.cluster.wait.aligned;" ::: "memory");
}

// The same with no ordering of memory, so that it does not wait for stores.
__device__ inline void MeetCluster() {
  asm volatile("barrier.cluster.arrive.relaxed.aligned;\nbarrier.cluster.wait.aligned;" ::: "memory");
}

__device__ inline float4 ReadQuadOfBlock(uint32_t from, int block) {
  float4 x;
  asm volatile(
      "{\n"
      ".reg .b32 remote;\n"
      "mapa.shared::cluster.u32 remote, %4, %5;\n"
      "ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [remote];\n"
      "}"
      : "=f"(x.x), "=f"(x.y), "=f"(x.z), "=f"(x.w)
      : "r"(from), "r"(block)
      : "memory");
  return x;
}

#else

// Without clusters a block is alone.
__device__ inline void SyncCluster() { __syncthreads(); }
__device__ inline void MeetCluster() {}
__device__ inline float4 ReadQuadOfBlock(uint32_t from, int /*block*/) { return ReadQuad(from); }

#endif

}  // namespace tfmini::gpu
