// What a host program does with CUDA beside tfmini.
#pragma once

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <chrono>
#include <thread>

namespace tfmini::test {

// A function of the driver, looked up so that this program links no CUDA library. It returns 0 for success.
template <class... Args>
int Driver(const char* name, Args... args) {
  static void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
  const auto function = reinterpret_cast<int (*)(Args...)>(dlsym(library, name));
  return function != nullptr ? function(args...) : -1;
}

// While it lives, the first card is the thread's current one.
class HostContext {
 public:
  HostContext() {
    EXPECT_EQ(Driver("cuDevicePrimaryCtxRetain", &context_, 0), 0);
    EXPECT_EQ(Driver("cuCtxPushCurrent_v2", context_), 0);
  }
  HostContext(const HostContext&) = delete;
  HostContext& operator=(const HostContext&) = delete;
  ~HostContext() {
    EXPECT_EQ(Driver("cuCtxPopCurrent_v2", &context_), 0);
    EXPECT_EQ(Driver("cuDevicePrimaryCtxRelease_v2", 0), 0);
  }

 private:
  void* context_ = nullptr;
};

// One that does not follow the default stream.
class HostStream {
 public:
  HostStream() { EXPECT_EQ(Driver("cuStreamCreate", &stream_, kNonBlocking), 0); }
  HostStream(const HostStream&) = delete;
  HostStream& operator=(const HostStream&) = delete;
  ~HostStream() { EXPECT_EQ(Driver("cuStreamDestroy_v2", stream_), 0) << "a session must leave it to its owner"; }

  void* get() const { return stream_; }
  bool IsIdle() const { return Driver("cuStreamQuery", stream_) == 0; }
  void Synchronize() const { EXPECT_EQ(Driver("cuStreamSynchronize", stream_), 0); }

  // Holds up its later work for a moment.
  void Pause() const {
    void (*const pause)(void*) = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(200)); };
    EXPECT_EQ(Driver("cuLaunchHostFunc", stream_, pause, nullptr), 0);
  }

 private:
  static constexpr unsigned kNonBlocking = 1;

  HostContext context_;
  void* stream_ = nullptr;
};

}  // namespace tfmini::test
