// AddressSanitizer sees only what malloc hands out. These tell it which parts of such a block belong to no tensor.
// In any other build they do nothing.
#pragma once

#include <cstddef>

#if defined(__SANITIZE_ADDRESS__)
#define TFMINI_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define TFMINI_ADDRESS_SANITIZER
#endif
#endif

#ifdef TFMINI_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace tfmini {

#ifdef TFMINI_ADDRESS_SANITIZER
// The least poisoned room between two blocks.
inline constexpr size_t kRedZone = 64;
inline void Poison(const void* data, size_t size) { __asan_poison_memory_region(data, size); }
inline void Unpoison(const void* data, size_t size) { __asan_unpoison_memory_region(data, size); }
#else
inline constexpr size_t kRedZone = 0;
inline void Poison(const void* /*data*/, size_t /*size*/) {}
inline void Unpoison(const void* /*data*/, size_t /*size*/) {}
#endif

}  // namespace tfmini
