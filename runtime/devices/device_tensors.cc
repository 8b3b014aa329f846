#include "runtime/devices/device_tensors.h"

#include "core/tensor_access.h"
#include "core/tensors.h"
#include "runtime/devices/module.h"
#include "tfmini/pinned.h"
#include "tfmini/streams.h"

namespace tfmini {
namespace {

struct ForeignStorage : DeviceStorage {
  Tensor viewed;
  std::shared_ptr<const void> owner;
};

Tensor Foreign(DType dtype, const Shape& shape, const void* data, Device& device, Stream* stream, Tensor viewed,
               std::shared_ptr<const void> owner) {
  auto* storage = new ForeignStorage;
  storage->kind = viewed.has_value() || owner ? detail::Storage::Kind::kAdopted : detail::Storage::Kind::kBorrowed;
  storage->destroy = [](detail::Storage* self) { delete static_cast<ForeignStorage*>(self); };
  storage->device = &device;
  storage->stream = stream;
  storage->viewed = std::move(viewed);
  storage->owner = std::move(owner);
  return detail::TensorAccess::Make(dtype, shape, shape.num_elements(), const_cast<void*>(data), storage);
}

}  // namespace

Tensor PinnedTensor(DType dtype, const Shape& shape) {
  if (CheckedByteSize(dtype, shape) == 0 || !IsPlainData(dtype) || !HasUsableGpu()) return {dtype, shape};
  Tensor tensor = LoadGpuBackend().Open(0).AllocatePinned(dtype, shape);
  ZeroElements(tensor);
  return tensor;
}

Tensor AttachedTo(Stream& stream, const Tensor& tensor) {
  if (!tensor.on_device()) return tensor;
  AwaitWriter(tensor, &stream);
  return Foreign(tensor.dtype(), tensor.shape(), tensor.raw_data(), stream.device(), &stream, tensor, nullptr);
}

Tensor AdoptDevice(DType dtype, const Shape& shape, void* data, int device, std::shared_ptr<const void> owner) {
  if (!IsPlainData(dtype)) Fail("a {} tensor cannot be on a GPU", dtype);
  if (CheckedByteSize(dtype, shape) == 0) return AllocateTensor(dtype, shape);
  if (data == nullptr) Fail("a borrowed tensor of shape {} needs memory", shape);
  return Foreign(dtype, shape, data, LoadGpuBackend().Open(device), nullptr, {}, std::move(owner));
}

Tensor Tensor::BorrowDevice(DType dtype, const Shape& shape, void* data, int device) {
  return AdoptDevice(dtype, shape, data, device, nullptr);
}

void MakeStreamWait(void* stream, const Tensor& result) {
  const DeviceStorage* storage = DeviceStorageOf(result);
  if (storage != nullptr && storage->written) storage->written->Precede(stream);
}

Tensor Tensor::ToDevice(int device) const {
  return on_device() && this->device() == device ? *this : CopyToDevice(ToHost(), LoadGpuBackend().Open(device));
}

}  // namespace tfmini
