// The few functions of the CUDA driver that run a compiled kernel. They throw Error.
#pragma once

#include <string>

namespace tfmini {

// Of the CUDA that it supports, such as 12. It is 0 without a driver, and does not throw.
int DriverMajorVersion();

// Such as 90.
int ArchitectureOf(int ordinal);

// One kernel in a card's primary context, which is the one that the CUDA runtime uses. Safe for threads.
class LoadedKernel {
 public:
  LoadedKernel(int ordinal, const std::string& image, const char* name);
  LoadedKernel(const LoadedKernel&) = delete;
  LoadedKernel& operator=(const LoadedKernel&) = delete;
  // No launch may still be queued.
  ~LoadedKernel() { Unload(); }

  // `parameters` points to each parameter's value.
  void Launch(unsigned blocks, unsigned threads, void* stream, void** parameters) const;

 private:
  void Unload() noexcept;

  int device_ = 0;
  void* context_ = nullptr;
  void* module_ = nullptr;
  void* function_ = nullptr;
};

}  // namespace tfmini
