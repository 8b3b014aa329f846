// Arithmetic that changes a tensor in place: the updates of variables and of scatters, and sums of gradients.
#pragma once

#include <string_view>

#include "core/tensors.h"

namespace tfmini {

enum class Combine : uint8_t { kUpdate, kAdd, kSub, kMul, kDiv, kMin, kMax };

// How op names spell it, as in "ResourceScatterAdd".
std::string_view CombineName(Combine how);
TypeSet CombinableTypes(Combine how);

// Combines runs of `source` into `target`. Integers wrap, and their quotients are truncated.
class Combiner {
 public:
  // Throws Error if the types differ or lack the operation, or if `source` holds an integer divisor of 0.
  Combiner(Combine how, const Tensor& source, Tensor& target);

  // Positions count elements and are not checked.
  void operator()(int64_t source_offset, int64_t target_offset, int64_t count) const;

 private:
  using Loop = void (*)(const void* source, void* target, int64_t count);

  void CombineHalves(const char* source, char* target, int64_t count) const;

  const Tensor& source_;
  Tensor& target_;
  int64_t element_bytes_;
  Loop loop_ = nullptr;  // Null for a plain copy.
};

// Combines all of `source` into `target`, which must have its shape.
void CombineInto(Combine how, const Tensor& source, Tensor& target);

}  // namespace tfmini
