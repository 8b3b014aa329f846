#include "kernels/gpu/device/card.h"

#include "core/tensor_access.h"
#include "kernels/gpu/device/stream.h"

namespace tfmini::gpu {
namespace {

struct OwnedStorage : DeviceStorage {
  DeviceMemory memory;
};

// cudaFree waits for the work that is queued on the card.
void Destroy(detail::Storage* storage) {
  auto* owned = static_cast<OwnedStorage*>(storage);
  const CurrentDevice current(owned->device->ordinal());
  delete owned;
}

}  // namespace

Tensor Card::Allocate(DType dtype, const Shape& shape) {
  if (!IsPlainData(dtype)) Fail("a {} tensor cannot be on a GPU", dtype);
  const size_t bytes = DeviceByteSize(dtype, shape);
  if (bytes == 0) return AllocateTensor(dtype, shape);
  const CurrentDevice current(ordinal_);
  current.Require();
  auto storage = std::make_unique<OwnedStorage>();
  storage->memory = AllocateDevice(bytes);
  storage->device = this;
  storage->destroy = Destroy;
  void* data = storage->memory.get();
  return detail::TensorAccess::Make(dtype, shape, shape.num_elements(), data, storage.release());
}

void Card::Copy(const void* from, void* to, size_t bytes) {
  if (bytes == 0) return;
  const CurrentDevice current(ordinal_);
  current.Require();
  Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cudaStreamPerThread), "copying to or from the GPU");
  Check(cudaStreamSynchronize(cudaStreamPerThread), "waiting for a copy to or from the GPU");
}

std::unique_ptr<Stream> Card::NewStream(void* handle, Precision precision) {
  return std::make_unique<CudaStream>(*this, handle, precision);
}

}  // namespace tfmini::gpu
