#pragma once

#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "core/budget.h"
#include "core/function_ref.h"
#include "core/weight_store.h"
#include "kernels/cpu/tuned/packed_product.h"
#include "registry/kernel.h"

namespace tfmini::tuned {

// Huge pages make weights quicker to stream. In a virtual machine they can also take much longer to come by, which does
// not pay where arithmetic hides the reading.
enum class Pages : uint8_t { kHuge, kSmall };

// Uninitialised floats that start on a cache line.
class PackedFloats {
 public:
  PackedFloats(int64_t count, Pages pages);
  float* data() const { return floats_.get(); }

 private:
  MemoryCharge charge_;
  std::unique_ptr<float, void (*)(void*)> floats_{nullptr, std::free};
};

// The constant weights of a convolution or a matmul, as the model holds them.
class RawWeights {
 public:
  explicit RawWeights(const NodeView& node);

  const Tensor& tensor() const { return tensor_; }
  const Shape& shape() const { return tensor_.shape(); }
  const float* data() const { return static_cast<const float*>(tensor_.raw_data()); }  // It need not be aligned.
  const float* scale() const { return scale_.empty() ? nullptr : scale_.data(); }      // For each output channel.

  // The model's one value of this name for these weights and scales, which `make` returns if there is none yet.
  template <class T>
  std::shared_ptr<const T> Derived(const std::string& form, FunctionRef<T()> make) const {
    return store_->Get<T>(tensor_, KeyOf(form), make);
  }

  // The same for a copy of the weights, which `fill` writes.
  std::shared_ptr<const PackedFloats> Packed(const std::string& form, int64_t count, FunctionRef<void(float*)> fill,
                                             Pages pages = Pages::kHuge) const;

 private:
  std::string KeyOf(const std::string& form) const;

  Tensor tensor_;
  std::vector<float> scale_;
  WeightStore* store_;
};

// Weights seen as one [k,n] matrix, or its transpose, and packed when they are first used.
class MatrixWeights {
 public:
  MatrixWeights(const NodeView& node, bool transposed);

  PackedMatrix Get() {
    if (!packed_) PackAll();
    return matrix_;
  }
  const RawWeights& raw() const { return raw_; }
  DType type() const { return type_; }
  // For --explain.
  std::string Described(std::string method, DType used) const {
    return WithFactors(std::move(method), takes_bfloat16_, used);
  }

 private:
  void PackAll();

  RawWeights raw_;
  bool transposed_;
  bool takes_bfloat16_;
  DType type_;
  std::shared_ptr<const PackedFloats> packed_;
  PackedMatrix matrix_;
};

}  // namespace tfmini::tuned
