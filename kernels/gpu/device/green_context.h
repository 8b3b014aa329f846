// Synchronising a context, as cudaDeviceSynchronize does, fails while one of its streams is being captured. It also
// spoils the capture, and can crash the driver. So captures take place in a green context that spans the whole card,
// which shares the memory and the code of the primary context but not that fate.
#pragma once

namespace tfmini::gpu {

// While it lives, the streams that are made belong to the green context of this card, which must be the current one.
// It does nothing where there are no green contexts, as before CUDA 12.4.
class InGreenContext {
 public:
  explicit InGreenContext(int ordinal);
  InGreenContext(const InGreenContext&) = delete;
  InGreenContext& operator=(const InGreenContext&) = delete;
  ~InGreenContext();

 private:
  bool is_pushed_ = false;
};

}  // namespace tfmini::gpu
