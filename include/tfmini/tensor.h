#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfmini/dtype.h"
#include "tfmini/error.h"
#include "tfmini/export.h"
#include "tfmini/shape.h"

namespace tfmini {
namespace detail {

// Counted ownership of a tensor's memory. Not part of the API.
struct Storage {
  enum class Kind : uint8_t { kHeap, kArena, kBorrowed, kAdopted };
  std::atomic<int32_t> references{1};
  Kind kind = Kind::kHeap;
  bool on_device = false;
  void (*destroy)(Storage*) = nullptr;
};

struct TensorAccess;

}  // namespace detail

// A dense, row-major array. Copies share their elements, so copying is cheap; Clone makes new ones.
// Threads may share a tensor as long as none writes to it. String elements are std::string.
class TFMINI_API Tensor {
 public:
  // Holds nothing: has_value() is false.
  Tensor() = default;

  // Zeros, or empty strings. Throws Error if the shape is invalid or the memory is not to be had.
  Tensor(DType dtype, const Shape& shape);

  // Copies the values. Throws Error unless their number fits the shape.
  template <class T>
  static Tensor From(const Shape& shape, const std::vector<T>& values) {
    Tensor tensor(kDTypeOf<T>, shape);
    tensor.CheckSize(values.size());
    T* element = tensor.data<T>();
    for (const auto& value : values) *element++ = value;
    return tensor;
  }

  template <class T>
  static Tensor Scalar(T value) {
    Tensor tensor(kDTypeOf<T>, {});
    *tensor.data<T>() = std::move(value);
    return tensor;
  }
  static Tensor Scalar(const char* text) { return Scalar<std::string>(text); }

  // Refers to the caller's memory, which must outlive the tensor and its copies. A run never writes to a feed, so a
  // feed's elements may be const.
  static Tensor Borrow(DType dtype, const Shape& shape, void* data);
  template <class T>
  static Tensor Borrow(const Shape& shape, T* data) {
    using Element = std::remove_const_t<T>;
    return Borrow(kDTypeOf<Element>, shape, const_cast<Element*>(data));
  }

  // The same for memory on GPU number `device`. Throws Error if that GPU is not usable.
  static Tensor BorrowDevice(DType dtype, const Shape& shape, void* data, int device = 0);

  Tensor(const Tensor& other)
      : dtype_(other.dtype_), size_(other.size_), data_(other.data_), storage_(other.storage_), shape_(other.shape_) {
    if (storage_ != nullptr) storage_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Tensor(Tensor&& other) noexcept { *this = std::move(other); }
  Tensor& operator=(const Tensor& other) { return *this = Tensor(other); }
  Tensor& operator=(Tensor&& other) noexcept {
    if (this == &other) return *this;
    detail::Storage* old = std::exchange(storage_, std::exchange(other.storage_, nullptr));
    dtype_ = std::exchange(other.dtype_, DType::kInvalid);
    size_ = std::exchange(other.size_, 0);
    data_ = std::exchange(other.data_, nullptr);
    shape_ = std::move(other.shape_);
    if (old != nullptr) Release(old);
    return *this;
  }
  ~Tensor() {
    if (storage_ != nullptr) Release(storage_);
  }

  bool has_value() const { return dtype_ != DType::kInvalid; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.rank(); }
  int64_t dim(int64_t axis) const { return shape_[axis]; }  // The axis must lie in [0, rank).
  int64_t size() const { return size_; }                    // In elements.
  size_t byte_size() const { return static_cast<size_t>(size_) * DTypeSize(dtype_); }

  // A tensor without elements is never on a GPU.
  bool on_device() const { return storage_ != nullptr && storage_->on_device; }
  int device() const;  // The GPU's number, or -1.
  // Each gives the tensor itself if it is there already, and else a copy that is complete on return.
  Tensor ToHost() const;
  Tensor ToDevice(int device = 0) const;

  // The elements. Throws Error if they are on a GPU, or unless T is the element type or the integer type behind a
  // quantised one.
  template <class T>
  T* data() {
    CheckType(kDTypeOf<T>);
    return static_cast<T*>(data_);
  }
  template <class T>
  const T* data() const {
    CheckType(kDTypeOf<T>);
    return static_cast<const T*>(data_);
  }
  // On the host or on the GPU.
  void* raw_data() { return data_; }
  const void* raw_data() const { return data_; }

  template <class T>
  std::vector<T> ToVector() const {
    const T* first = data<T>();
    return std::vector<T>(first, first + size_);
  }

  Tensor Clone() const;

  // The same elements under another shape. Throws Error if the number of elements differs.
  Tensor Reshaped(const Shape& shape) const;

  // The values in another numeric type; the tensor itself if it has that type. Floats may round.
  // Throws Error, naming the first such value, if one does not fit: 300 as uint8, 0.5 as int32, 1e60 as float32.
  Tensor As(DType dtype) const;

  // Lets go of the elements.
  void Reset() {
    dtype_ = DType::kInvalid;
    size_ = 0;
    data_ = nullptr;
    if (storage_ != nullptr) Release(std::exchange(storage_, nullptr));
  }

 private:
  friend struct detail::TensorAccess;

  static void Release(detail::Storage* storage) noexcept;
  void CheckType(DType wanted) const {
    if (dtype_ != wanted || on_device()) CheckStorageType(wanted);
  }
  void CheckStorageType(DType wanted) const;
  void CheckSize(size_t count) const;

  DType dtype_ = DType::kInvalid;
  int64_t size_ = 0;
  void* data_ = nullptr;
  detail::Storage* storage_ = nullptr;
  Shape shape_;
};

// Tensors by name, in order.
using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

}  // namespace tfmini
