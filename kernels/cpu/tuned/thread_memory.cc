#include "kernels/cpu/tuned/thread_memory.h"

#include <pthread.h>
#include <sys/mman.h>

#include "core/shapes.h"
#include "core/threads.h"
#include "kernels/cpu/tuned/tiles.h"

namespace tfmini::tuned {
namespace {

constexpr int64_t kScratchFloats = 384 << 10;
constexpr size_t kBytes = (kStagingFloats + kScratchFloats) * sizeof(float);

// Mapped, so that only what is used takes memory, and a worker's first turn calls no allocator.
float* MemoryOfThread() {
  static const pthread_key_t unmapper = [] {
    pthread_key_t key{};
    if (pthread_key_create(&key, [](void* memory) { munmap(memory, kBytes); }) != 0) throw std::bad_alloc();
    return key;
  }();
  void* memory = pthread_getspecific(unmapper);
  if (memory == nullptr) {
    memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    if (pthread_setspecific(unmapper, memory) != 0) {
      munmap(memory, kBytes);
      throw std::bad_alloc();
    }
  }
  return static_cast<float*>(memory);
}

}  // namespace

float* StagingMemory() { return MemoryOfThread() + kScratchFloats; }

ThreadScratch::ThreadScratch(const KernelContext& context, int64_t shares, int64_t floats) {
  if (floats > kScratchFloats) large_ = context.Scratch(DType::kFloat32, {shares, RoundUp(floats, kLineFloats)});
}

float* ThreadScratch::Own() const {
  if (!large_.has_value()) return MemoryOfThread();
  return const_cast<float*>(FloatsOf(large_)) + ThreadIndex() * large_.dim(1);
}

}  // namespace tfmini::tuned
