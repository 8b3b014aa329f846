// Reading, writing and copying a tensor's elements, whatever their type.
#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "core/cast.h"
#include "core/device.h"
#include "core/tensors.h"
#include "core/text_memory.h"

namespace tfmini {
namespace {

// Calls body.operator()<T>() with a T that copies like one element.
template <class Body>
void DispatchByLayout(DType dtype, Body&& body) {
  if (dtype == DType::kString) return body.template operator()<std::string>();
  if (IsHandle(dtype)) return body.template operator()<Handle>();
  body.template operator()<char>();
}

void RequireSameType(const Tensor& from, const Tensor& to) {
  if (from.dtype() != to.dtype()) Fail("expected elements of type {}, found {}", to.dtype(), from.dtype());
}

void RequireOneElement(const Tensor& tensor, std::string_view what) {
  if (tensor.size() != 1) Fail("{} must be a scalar, but has shape {}", what, tensor.shape());
}

}  // namespace

Tensor::Tensor(DType dtype, const Shape& shape) : Tensor(AllocateTensor(dtype, shape)) { ZeroElements(*this); }

Tensor Tensor::Clone() const {
  if (!has_value()) return {};
  if (on_device()) return CopyToDevice(*this, *DeviceStorageOf(*this)->device);
  Tensor copy = AllocateTensor(dtype_, shape_);
  CopyElements(*this, 0, copy, 0, size_);
  return copy;
}

Tensor Tensor::Reshaped(const Shape& shape) const {
  if (shape.num_elements() != size_) Fail("cannot reshape {} to {}", shape_, shape);
  return ViewOf(*this, shape);
}

void Tensor::CheckStorageType(DType wanted) const {
  if (!has_value()) Fail("the tensor holds no value");
  if (on_device()) Fail("the tensor is on GPU {}; ToHost gives its values", device());
  if (StorageType(dtype_) != wanted) Fail("the tensor holds {}, not {}", dtype_, wanted);
}

void Tensor::CheckSize(size_t count) const {
  if (std::cmp_not_equal(count, size_)) Fail("shape {} needs {} values, found {}", shape_, size_, count);
}

void CopyElements(const Tensor& from, int64_t from_offset, Tensor& to, int64_t to_offset, int64_t count) {
  RequireSameType(from, to);
  if (from.on_device() || to.on_device()) return CopyAcross(from, from_offset, to, to_offset, count);
  if (to.dtype() == DType::kString) {
    return CopyStrings(from.data<std::string>() + from_offset, to.data<std::string>() + to_offset, count, &to);
  }
  DispatchByLayout(to.dtype(), [&]<class T>() {
    const auto scale = static_cast<int64_t>(DTypeSize(to.dtype()) / sizeof(T));
    std::copy_n(static_cast<const T*>(from.raw_data()) + from_offset * scale, count * scale,
                static_cast<T*>(to.raw_data()) + to_offset * scale);
  });
}

void FillElements(const Tensor& from, int64_t index, Tensor& to, int64_t to_offset, int64_t count) {
  if (count <= 0) return;
  CopyElements(from, index, to, to_offset, 1);
  constexpr int64_t kLongestCopy = 4096;  // The source of each copy stays in the cache.
  for (int64_t done = 1; done < count;) {
    const int64_t step = std::min({done, count - done, kLongestCopy});
    CopyElements(to, to_offset, to, to_offset + done, step);
    done += step;
  }
}

void ZeroElements(Tensor& tensor, int64_t offset, int64_t count) {
  if (const DeviceStorage* storage = DeviceStorageOf(tensor)) {
    const size_t element = DTypeSize(tensor.dtype());
    return storage->stream->Zero(static_cast<char*>(tensor.raw_data()) + offset * element, count * element);
  }
  DispatchByLayout(tensor.dtype(), [&]<class T>() {
    const auto scale = static_cast<int64_t>(DTypeSize(tensor.dtype()) / sizeof(T));
    std::fill_n(static_cast<T*>(tensor.raw_data()) + offset * scale, count * scale, T());
  });
}

bool AreIdentical(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (a.size() == 0 || a.raw_data() == b.raw_data()) return true;
  if (a.dtype() == DType::kString) {
    return std::equal(a.data<std::string>(), a.data<std::string>() + a.size(), b.data<std::string>());
  }
  return std::memcmp(a.raw_data(), b.raw_data(), a.byte_size()) == 0;
}

int64_t IntAt(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::kInt32) return tensor.data<int32_t>()[index];
  int64_t value = 0;
  Dispatch(kIntTypes + TypeList<bool>(), tensor.dtype(),
           [&]<class T>() { value = static_cast<int64_t>(+tensor.data<T>()[index]); });
  return value;
}

double RealAt(const Tensor& tensor, int64_t index) {
  double value = 0;
  const char* element = static_cast<const char*>(tensor.raw_data()) + index * DTypeSize(tensor.dtype());
  CastElements(tensor.dtype(), element, DType::kFloat64, &value, 1);
  return value;
}

int64_t ScalarInt(const Tensor& tensor, std::string_view what) {
  RequireOneElement(tensor, what);
  return IntAt(tensor, 0);
}

double ScalarReal(const Tensor& tensor, std::string_view what) {
  RequireOneElement(tensor, what);
  return RealAt(tensor, 0);
}

const std::string& ScalarString(const Tensor& tensor, std::string_view what) {
  RequireOneElement(tensor, what);
  return *tensor.data<std::string>();
}

Shape ShapeFromTensor(const Tensor& tensor, std::string_view what) {
  if (tensor.rank() > 1) Fail("{} must be a vector, but has shape {}", what, tensor.shape());
  Shape shape;
  for (int64_t i = 0; i < tensor.size(); ++i) shape.push_back(IntAt(tensor, i));
  return shape;
}

std::vector<int64_t> IntsFromTensor(const Tensor& tensor) {
  std::vector<int64_t> values(tensor.size());
  Dispatch(kIntTypes, tensor.dtype(), [&]<class T>() { std::copy_n(tensor.data<T>(), tensor.size(), values.data()); });
  return values;
}

void SetIntAt(Tensor& tensor, int64_t index, int64_t value) {
  Dispatch(kIntTypes, tensor.dtype(), [&]<class T>() {
    if (!std::in_range<T>(value)) Fail("{} does not fit the output type {}", value, tensor.dtype());
    tensor.data<T>()[index] = static_cast<T>(value);
  });
}

void RequireRank(const Tensor& tensor, int rank, std::string_view what) {
  if (tensor.rank() != rank) Fail("{} must have rank {}, but has shape {}", what, rank, tensor.shape());
}

void RequireMinRank(const Tensor& tensor, int rank, std::string_view what) {
  if (tensor.rank() < rank) Fail("{} must have rank {} or more, but has shape {}", what, rank, tensor.shape());
}

std::string ElementToString(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::kString) return tensor.data<std::string>()[index];
  if (dtype == DType::kBool) return tensor.data<bool>()[index] ? "true" : "false";
  if (IsHandle(dtype)) return fmt::format("<{}>", dtype);
  if (IsHalf(dtype) || IsFloat8(dtype)) return fmt::format("{}", static_cast<float>(RealAt(tensor, index)));
  std::string text;
  Dispatch(kNumberTypes, dtype, [&]<class T>() {
    const T value = tensor.data<T>()[index];
    if constexpr (IsComplex(kDTypeOf<T>)) {
      text = fmt::format("{}{:+}j", value.real(), value.imag());
    } else {
      text = fmt::format("{}", +value);
    }
  });
  return text;
}

std::span<const Handle> Handles(const Tensor& tensor) {
  if (!IsHandle(tensor.dtype())) Fail("expected a resource or a variant, found {}", tensor.dtype());
  return {static_cast<const Handle*>(tensor.raw_data()), static_cast<size_t>(tensor.size())};
}

std::span<Handle> Handles(Tensor& tensor) {
  return {static_cast<Handle*>(tensor.raw_data()), Handles(std::as_const(tensor)).size()};
}

Tensor MakeHandle(DType dtype, Handle object) {
  Tensor tensor = AllocateTensor(dtype, {});
  Handles(tensor)[0] = std::move(object);
  return tensor;
}

void FailWrongObject(const Tensor& tensor, std::string_view wanted) {
  if (tensor.size() != 1) Fail("expected a handle to {}, found handles of shape {}", wanted, tensor.shape());
  const Handle& handle = Handles(tensor)[0];
  Fail("expected {}, found {}", wanted, handle ? handle->kind() : "an empty handle");
}

}  // namespace tfmini
