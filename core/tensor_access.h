#pragma once

#include "tfmini/tensor.h"

namespace tfmini::detail {

// The way into a Tensor's fields, for the code that manages its memory.
struct TensorAccess {
  // Takes over one reference to `storage`.
  static Tensor Make(DType dtype, const Shape& shape, int64_t size, void* data, Storage* storage) {
    Tensor tensor;
    tensor.storage_ = storage;
    Relabel(tensor, dtype, shape, size, data);
    return tensor;
  }
  static void Relabel(Tensor& tensor, DType dtype, const Shape& shape, int64_t size, void* data) {
    tensor.shape_ = shape;
    tensor.dtype_ = dtype;
    tensor.size_ = size;
    tensor.data_ = data;
  }
  static const Storage* storage(const Tensor& tensor) { return tensor.storage_; }
};

}  // namespace tfmini::detail
