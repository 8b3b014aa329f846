#include "kernels/gpu/device/card.h"

#include "core/tensor_access.h"
#include "kernels/gpu/device/stream.h"

namespace tfmini::gpu {
namespace {

template <class Memory>
struct OwnedStorage : DeviceStorage {
  Memory memory;
};

// Freeing waits for the work that is queued on the card.
template <class Memory>
Tensor Owning(DType dtype, const Shape& shape, Device& device, Memory memory) {
  auto* storage = new OwnedStorage<Memory>;
  storage->on_device = std::is_same_v<Memory, DeviceMemory>;
  storage->memory = std::move(memory);
  storage->device = &device;
  storage->destroy = [](detail::Storage* self) {
    auto* owned = static_cast<OwnedStorage<Memory>*>(self);
    const CurrentDevice current(owned->device->ordinal());
    delete owned;
  };
  return detail::TensorAccess::Make(dtype, shape, shape.num_elements(), storage->memory.get(), storage);
}

}  // namespace

Tensor Card::Allocate(DType dtype, const Shape& shape) {
  if (!IsPlainData(dtype)) Fail("a {} tensor cannot be on a GPU", dtype);
  const size_t bytes = DeviceByteSize(dtype, shape);
  if (bytes == 0) return AllocateTensor(dtype, shape);
  const CurrentDevice current(ordinal_);
  current.Require();
  return Owning(dtype, shape, *this, AllocateDevice(bytes));
}

Tensor Card::AllocatePinned(DType dtype, const Shape& shape) {
  const CurrentDevice current(ordinal_);
  current.Require();
  return Owning(dtype, shape, *this, gpu::AllocatePinned(CheckedByteSize(dtype, shape)));
}

void Card::Copy(const void* from, void* to, size_t bytes) {
  if (bytes == 0) return;
  const CurrentDevice current(ordinal_);
  current.Require();
  Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cudaStreamPerThread), "copying to or from the GPU");
  Check(cudaStreamSynchronize(cudaStreamPerThread), "waiting for a copy to or from the GPU");
}

std::unique_ptr<Stream> Card::NewStream(const StreamOptions& options) {
  return std::make_unique<CudaStream>(*this, options);
}

}  // namespace tfmini::gpu
