// What the library does with tensors beyond the public API: raw allocation, views, copies and handles.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/errors.h"
#include "core/shapes.h"
#include "core/types.h"
#include "tfmini/tensor.h"

namespace tfmini {

class Arena;

// The bytes that such a tensor takes. Throws Error if the shape is invalid or no machine could hold it.
size_t CheckedByteSize(DType dtype, const Shape& shape);

// Numbers are left uninitialised; strings are empty and handles null. With no arena, the memory is the heap's.
Tensor AllocateTensor(DType dtype, const Shape& shape, Arena* arena = nullptr);

// The same with the type of `other`, and in its stream's pool if it lies in one.
Tensor AllocateBeside(const Tensor& other, const Shape& shape, Arena* arena);

// A tensor over memory that `owner` keeps alive. No kernel writes to it.
Tensor AdoptMemory(DType dtype, const Shape& shape, const void* data, std::shared_ptr<const void> owner);

// Shares `shape` elements of `tensor`, from element `offset` on. Throws Error if they pass its end.
Tensor ViewOf(Tensor tensor, const Shape& shape, int64_t offset = 0);

// The same bytes as another plain type. The byte sizes must agree.
Tensor Reinterpreted(Tensor tensor, DType dtype, const Shape& shape);

// Whether the holder may overwrite the elements: nothing shares them, and they are not borrowed.
bool IsExclusive(const Tensor& tensor);
bool IsBorrowed(const Tensor& tensor);

// The tensor, or a copy on the heap if it lies in an arena, on a device or in the caller's memory.
// For values that outlive the run.
Tensor Persist(const Tensor& tensor);

// For tensors of any one type. Positions count elements and are not checked; the ranges must not overlap.
// Copying also works to and from a device, and zeroing in a stream's pool.
void CopyElements(const Tensor& from, int64_t from_offset, Tensor& to, int64_t to_offset, int64_t count);
// Sets a range of `to` to element `index` of `from`.
void FillElements(const Tensor& from, int64_t index, Tensor& to, int64_t to_offset, int64_t count);
// Zeros, empty strings or null handles.
void ZeroElements(Tensor& tensor, int64_t offset, int64_t count);
inline void ZeroElements(Tensor& tensor) { ZeroElements(tensor, 0, tensor.size()); }

// Whether type, shape and bytes are all equal.
bool AreIdentical(const Tensor& a, const Tensor& b);

// The elements of a float32 tensor, on the host or on a device. Nothing is checked.
inline const float* FloatsOf(const Tensor& tensor) { return static_cast<const float*>(tensor.raw_data()); }
inline float* FloatsOf(Tensor& tensor) { return static_cast<float*>(tensor.raw_data()); }

// Element `index` of a tensor of any integer type, or of bools.
int64_t IntAt(const Tensor& tensor, int64_t index);
// Element `index` of a tensor of any real type, 16-bit floats included.
double RealAt(const Tensor& tensor, int64_t index);
// These take any tensor of one element. Errors call it `what`.
int64_t ScalarInt(const Tensor& tensor, std::string_view what);
double ScalarReal(const Tensor& tensor, std::string_view what);
const std::string& ScalarString(const Tensor& tensor, std::string_view what);
// The integers of a short vector or of a scalar: a shape, axes or bounds. They are not checked.
Shape ShapeFromTensor(const Tensor& tensor, std::string_view what);
// Every element of an integer tensor.
std::vector<int64_t> IntsFromTensor(const Tensor& tensor);
// Stores into a tensor of any integer type. Throws Error if the value does not fit.
void SetIntAt(Tensor& tensor, int64_t index, int64_t value);
// Throws Error unless the tensor has this rank.
void RequireRank(const Tensor& tensor, int rank, std::string_view what);
void RequireMinRank(const Tensor& tensor, int rank, std::string_view what);

// One element as text. Strings come as they are.
std::string ElementToString(const Tensor& tensor, int64_t index);

// The elements of a resource or variant tensor.
std::span<Handle> Handles(Tensor& tensor);
std::span<const Handle> Handles(const Tensor& tensor);
// A scalar of type resource or variant.
Tensor MakeHandle(DType dtype, Handle object);

[[noreturn]] void FailWrongObject(const Tensor& tensor, std::string_view wanted);

// The object behind a handle tensor. Throws Error unless it is a T, which declares `static constexpr kKind`.
template <class T>
T& ObjectOf(const Tensor& tensor) {
  const std::span<const Handle> handles = Handles(tensor);
  T* object = handles.size() == 1 ? dynamic_cast<T*>(handles[0].get()) : nullptr;
  if (object == nullptr) FailWrongObject(tensor, T::kKind);
  return *object;
}

}  // namespace tfmini
