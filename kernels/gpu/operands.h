// What the kernels on cuDNN and cuBLAS do to hand them their tensors.
#pragma once

#include <limits>

#include "kernels/gpu/gpu.h"

namespace tfmini::gpu {

inline constexpr TypeSet kLibraryTypes = {DType::kFloat16, DType::kFloat32, DType::kFloat64};
inline constexpr uint32_t kLibraryAlignment = 16;

// The libraries count elements in an int.
inline bool FitsInt(const Shape& shape) { return shape.num_elements() <= std::numeric_limits<int32_t>::max(); }

// Makes a call of a library, which gives 0 for success and may be repeated. Without a green context the host can spoil
// a capture. Each part of a library then keeps the error in a CUDA runtime of its own, and fails once more with it.
template <class Function, class... Arguments>
auto CallLibrary(Function function, Arguments... arguments) {
  constexpr int kMostParts = 8;
  auto status = function(arguments...);
  for (int part = 0; part < kMostParts && status != 0; ++part) status = function(arguments...);
  return status;
}

// The factor 1 or 0, as the libraries take it for tensors of this type.
const void* Factor(DType dtype, bool one);

// The tensor, or a copy of it if it is a view that does not start at a multiple of kLibraryAlignment.
Tensor Aligned(const KernelContext& context, const Tensor& input);
inline Tensor AlignedInput(const KernelContext& context, int i) { return Aligned(context, context.input(i)); }

Tensor Workspace(const KernelContext& context, size_t bytes);

// Copies a box of `dims`. Offsets and strides count elements, and are not checked.
struct BoxIn {
  int64_t offset;
  Shape strides;
};
void CopyBox(const KernelContext& context, const Shape& dims, const Tensor& from, const BoxIn& source, Tensor& to,
             const BoxIn& target);

// `tensor` repeated to fill `shape`, which it must broadcast to. It is not copied if nothing repeats.
Tensor Broadcast(const KernelContext& context, Tensor tensor, const Shape& shape);

}  // namespace tfmini::gpu
