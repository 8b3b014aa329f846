#include "runtime/devices/device_tensors.h"

#include "core/tensor_access.h"
#include "core/tensors.h"
#include "runtime/devices/module.h"
#include "tfmini/pinned.h"

namespace tfmini {
namespace {

struct ForeignStorage : DeviceStorage {
  Tensor owner;
};

Tensor Foreign(DType dtype, const Shape& shape, const void* data, Device& device, Stream* stream, Tensor owner) {
  auto* storage = new ForeignStorage;
  storage->kind = owner.has_value() ? detail::Storage::Kind::kAdopted : detail::Storage::Kind::kBorrowed;
  storage->destroy = [](detail::Storage* self) { delete static_cast<ForeignStorage*>(self); };
  storage->device = &device;
  storage->stream = stream;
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
  return Foreign(tensor.dtype(), tensor.shape(), tensor.raw_data(), stream.device(), &stream, tensor);
}

Tensor Tensor::BorrowDevice(DType dtype, const Shape& shape, void* data, int device) {
  if (!IsPlainData(dtype)) Fail("a {} tensor cannot be on a GPU", dtype);
  if (CheckedByteSize(dtype, shape) == 0) return AllocateTensor(dtype, shape);
  if (data == nullptr) Fail("a borrowed tensor of shape {} needs memory", shape);
  return Foreign(dtype, shape, data, LoadGpuBackend().Open(device), nullptr, {});
}

Tensor Tensor::ToDevice(int device) const {
  return on_device() && this->device() == device ? *this : CopyToDevice(ToHost(), LoadGpuBackend().Open(device));
}

}  // namespace tfmini
