#pragma once

#include "core/device.h"
#include "kernels/gpu/device/memory.h"

namespace tfmini::gpu {

class Card final : public Device {
 public:
  explicit Card(int ordinal) : ordinal_(ordinal) {}

  int ordinal() const override { return ordinal_; }
  Tensor Allocate(DType dtype, const Shape& shape) override;
  Tensor AllocatePinned(DType dtype, const Shape& shape) override;
  void Copy(const void* from, void* to, size_t bytes) override;
  std::unique_ptr<Stream> NewStream(const StreamOptions& options) override;
  bool TakeShortage() override { return gpu::TakeShortage(); }

 private:
  int ordinal_;
};

}  // namespace tfmini::gpu
