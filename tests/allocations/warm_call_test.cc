// A program of its own, because it replaces the C library's allocation functions, which operator new calls too.
#include <dlfcn.h>
#include <execinfo.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cerrno>
#include <string_view>

#include "bench/models/models.h"
#include "tfmini/tfmini.h"

#if defined(__GLIBC__) && !defined(TFMINI_SANITIZED)
namespace {

std::atomic<bool> counting = false;
std::atomic<int> allocations = 0;

bool LiesIn(const void* code, std::string_view library) {
  Dl_info info;
  return dladdr(code, &info) != 0 && std::string_view(info.dli_fname).find(library) != std::string_view::npos;
}

// What oneDNN and its OpenMP allocate for themselves is not ours to avoid.
void Count(const void* caller) {
  thread_local bool inside = false;
  if (!counting || inside) return;
  inside = true;
  constexpr int kMostFrames = 64;
  void* frames[kMostFrames];
  bool ours = !LiesIn(caller, "omp.so");
  for (int i = backtrace(frames, kMostFrames) - 1; i >= 0; --i) ours = ours && !LiesIn(frames[i], "libdnnl");
  if (ours) ++allocations;
  inside = false;
}

}  // namespace

// NOLINTBEGIN: the names are the C library's.
#pragma GCC visibility push(default)
extern "C" {

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* memory, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

void* malloc(size_t size) noexcept {
  Count(__builtin_return_address(0));
  return __libc_malloc(size);
}

void* calloc(size_t count, size_t size) noexcept {
  Count(__builtin_return_address(0));
  return __libc_calloc(count, size);
}

void* realloc(void* memory, size_t size) noexcept {
  Count(__builtin_return_address(0));
  return __libc_realloc(memory, size);
}

void* aligned_alloc(size_t alignment, size_t size) noexcept {
  Count(__builtin_return_address(0));
  return __libc_memalign(alignment, size);
}

int posix_memalign(void** memory, size_t alignment, size_t size) noexcept {
  Count(__builtin_return_address(0));
  *memory = __libc_memalign(alignment, size);
  return *memory != nullptr ? 0 : ENOMEM;
}
}
#pragma GCC visibility pop
// NOLINTEND

namespace tfmini::test {
namespace {

// The allocations of two calls, after three that warm up: the first sizes the arena and the second joins its chunks.
int WarmAllocations(const bench::SeededModel& seeded, const Model& model, const SessionOptions& options) {
  std::vector<std::string> names;
  std::vector<Tensor> feeds;
  for (const auto& [name, value] : seeded.feeds) {
    names.push_back(name);
    feeds.push_back(value);
  }
  Call call = Session(model, options).Prepare(names, seeded.fetches);
  std::vector<Tensor> results;
  allocations = 0;
  for (int run = 0; run < 5; ++run) {
    counting = run >= 3;
    call.Run(feeds, results);
  }
  counting = false;
  return allocations;
}

void ExpectNoAllocations(const bench::SeededModel& seeded) {
  const Model model = seeded.graph.Load();
  for (const int threads : {1, 2}) {
    EXPECT_EQ(WarmAllocations(seeded, model, {.device = "cpu", .threads = threads}), 0) << threads << " threads";
    EXPECT_EQ(WarmAllocations(seeded, model, {.device = "cpu", .threads = threads, .disable = {"tuned"}}), 0)
        << threads << " threads, without the tuned kernels";
  }
}

TEST(WarmCall, AllocatesWithoutTheArena) {
  const bench::SeededModel seeded = bench::TinyMlp();
  EXPECT_GT(WarmAllocations(seeded, seeded.graph.Load(), {.device = "cpu", .disable = {"arena"}}), 0);
}

TEST(WarmCall, OfAnMlpAllocatesNothing) { ExpectNoAllocations(bench::TinyMlp()); }

TEST(WarmCall, OfAConvolutionalNetAllocatesNothing) { ExpectNoAllocations(bench::MobileNetV2()); }

TEST(WarmCall, OfATransformerAllocatesNothing) {
  ExpectNoAllocations(
      bench::Bert({.batch = 2, .tokens = 48, .layers = 2, .hidden = 128, .heads = 4, .vocabulary = 99}));
}

}  // namespace
}  // namespace tfmini::test
#else
TEST(WarmCall, AllocatesNothing) { GTEST_SKIP() << "allocations cannot be counted in this build"; }
#endif
