#include "tests/faults/failing_allocator.h"

#include <cerrno>
#include <cstdlib>
#include <new>

namespace {

constexpr int64_t kNever = -1;
int64_t until_failure = kNever;
int64_t live_blocks = 0;

bool Fails() { return until_failure != kNever && until_failure-- == 0; }

}  // namespace

namespace tfmini::test {

FailingAllocation::FailingAllocation(int64_t number) { until_failure = number; }
FailingAllocation::~FailingAllocation() { until_failure = kNever; }
bool FailingAllocation::happened() const { return until_failure == kNever; }

int64_t LiveBlocks() { return live_blocks; }

}  // namespace tfmini::test

// NOLINTBEGIN: the names are the linker's.
extern "C" {

void* __real_malloc(size_t size);
void* __real_realloc(void* memory, size_t size);
int __real_posix_memalign(void** memory, size_t alignment, size_t size);
void __real_free(void* memory);

void* __wrap_malloc(size_t size) {
  if (Fails()) return nullptr;
  ++live_blocks;
  return __real_malloc(size);
}

void* __wrap_realloc(void* memory, size_t size) {
  if (Fails()) return nullptr;
  if (memory == nullptr) ++live_blocks;
  return __real_realloc(memory, size);
}

int __wrap_posix_memalign(void** memory, size_t alignment, size_t size) {
  if (Fails()) return ENOMEM;
  ++live_blocks;
  return __real_posix_memalign(memory, alignment, size);
}

void __wrap_free(void* memory) {
  if (memory != nullptr) --live_blocks;
  __real_free(memory);
}
}
// NOLINTEND

// A sanitizer brings its own version of each, so none may be left to call another.
void* operator new(size_t size) {
  void* memory = __wrap_malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void* operator new[](size_t size) { return operator new(size); }
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept { return __wrap_malloc(size); }
void* operator new[](size_t size, const std::nothrow_t& /*tag*/) noexcept { return __wrap_malloc(size); }
void operator delete(void* memory) noexcept { __wrap_free(memory); }
void operator delete[](void* memory) noexcept { __wrap_free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { __wrap_free(memory); }
void operator delete[](void* memory, size_t /*size*/) noexcept { __wrap_free(memory); }
