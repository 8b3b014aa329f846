#pragma once

#include <memory>
#include <vector>

#include "core/budget.h"
#include "core/tensors.h"

namespace tfmini {

// A variant that holds tensors: a TensorList or an optional. It is a value, so only its sole holder may change it.
class Container : public Object {
 public:
  Handle Clone() const final;

  // A copy that shares the elements.
  virtual std::shared_ptr<Container> Copy() const = 0;

  std::span<const Tensor> elements() const { return elements_; }
  int64_t size() const { return std::ssize(elements_); }

  // New elements have no value, and stand for zeros. Throws Error for a length that no list may have,
  // or that the budget has no room for.
  void Resize(int64_t size);
  // The index is not checked. Throws Error if containers would nest too deeply to be copied and destroyed.
  void Set(int64_t index, Tensor value);
  void Append(Tensor value);

 private:
  MemoryCharge charge_;
  std::vector<Tensor> elements_;
  int depth_ = 1;
};

}  // namespace tfmini
