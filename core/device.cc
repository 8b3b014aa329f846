#include "core/device.h"

#include "core/tensor_access.h"
#include "core/tensors.h"

namespace tfmini {

const DeviceStorage* DeviceStorageOf(const Tensor& tensor) {
  return tensor.on_device() ? static_cast<const DeviceStorage*>(detail::TensorAccess::storage(tensor)) : nullptr;
}

int Tensor::device() const { return on_device() ? DeviceStorageOf(*this)->device->ordinal() : -1; }

Tensor Tensor::ToHost() const { return OnHost(*this, nullptr, nullptr); }

void AwaitWriter(const Tensor& tensor, Stream* stream) {
  const DeviceStorage* storage = DeviceStorageOf(tensor);
  if (storage == nullptr || !storage->written) return;
  stream != nullptr ? storage->written->Precede(stream->handle()) : storage->written->Wait();
}

bool Overlap(const Tensor& a, const Tensor& b) {
  const auto start = [](const Tensor& tensor) { return reinterpret_cast<uintptr_t>(tensor.raw_data()); };
  return a.on_device() == b.on_device() && start(a) < start(b) + b.byte_size() && start(b) < start(a) + a.byte_size();
}

void CopyAcross(const Tensor& from, int64_t from_offset, Tensor& to, int64_t to_offset, int64_t count, Stream* stream) {
  if (count == 0) return;
  const size_t element = DTypeSize(to.dtype());
  const void* source = static_cast<const char*>(from.raw_data()) + from_offset * element;
  void* target = static_cast<char*>(to.raw_data()) + to_offset * element;
  const size_t bytes = count * element;
  const DeviceStorage* source_storage = DeviceStorageOf(from);
  const DeviceStorage* target_storage = DeviceStorageOf(to);
  if (stream == nullptr && source_storage != nullptr) stream = source_storage->stream;
  if (stream == nullptr && target_storage != nullptr) stream = target_storage->stream;
  AwaitWriter(from, stream);
  AwaitWriter(to, stream);
  if (stream == nullptr) {
    (source_storage != nullptr ? source_storage : target_storage)->device->Copy(source, target, bytes);
  } else if (source_storage == nullptr || target_storage == nullptr) {
    const Transfer transfer{source_storage == nullptr ? Transfer::Way::kUp : Transfer::Way::kDown, source, target,
                            bytes};
    stream->Send({&transfer, 1});
  } else {
    stream->Copy(source, target, bytes);
  }
}

Tensor OnDevice(Tensor tensor, Stream& stream) {
  if (tensor.on_device() || tensor.size() == 0) return tensor;
  Tensor copy = stream.Allocate(tensor.dtype(), tensor.shape());
  CopyAcross(tensor, 0, copy, 0, tensor.size(), &stream);
  return copy;
}

Tensor OnHost(Tensor tensor, Stream* stream, Arena* arena) {
  if (!tensor.on_device()) return tensor;
  Tensor copy = AllocateTensor(tensor.dtype(), tensor.shape(), arena);
  CopyAcross(tensor, 0, copy, 0, tensor.size(), stream);
  return copy;
}

Tensor CopyToDevice(const Tensor& tensor, Device& device) {
  if (!IsPlainData(tensor.dtype())) Fail("a {} tensor cannot be on a GPU", tensor.dtype());
  if (tensor.size() == 0) return tensor;
  Tensor copy = device.Allocate(tensor.dtype(), tensor.shape());
  CopyAcross(tensor, 0, copy, 0, tensor.size());
  return copy;
}

}  // namespace tfmini
