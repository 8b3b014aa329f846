#include "kernels/gpu/operands.h"

#include "kernels/gpu/cuda/strided_copy.h"

namespace tfmini::gpu {

const void* Factor(DType dtype, bool one) {
  static constexpr float kFloats[] = {0, 1};
  static constexpr double kDoubles[] = {0, 1};
  if (dtype == DType::kFloat64) return &kDoubles[one];
  return &kFloats[one];
}

Tensor Aligned(const KernelContext& context, const Tensor& input) {
  if (reinterpret_cast<uintptr_t>(input.raw_data()) % kLibraryAlignment == 0) return input;
  Tensor copy = context.Scratch(input.dtype(), input.shape());
  context.stream()->Copy(input.raw_data(), copy.raw_data(), input.byte_size());
  return copy;
}

Tensor Workspace(const KernelContext& context, size_t bytes) {
  return bytes == 0 ? Tensor() : context.Scratch(DType::kInt8, {static_cast<int64_t>(bytes)});
}

void CopyBox(const KernelContext& context, const Shape& dims, const Tensor& from, const BoxIn& source, Tensor& to,
             const BoxIn& target) {
  const size_t element = DTypeSize(from.dtype());
  Check(LaunchStridedCopy(StreamOf(context), element, dims.rank(), dims.begin(),
                          static_cast<const char*>(from.raw_data()) + source.offset * element, source.strides.begin(),
                          static_cast<char*>(to.raw_data()) + target.offset * element, target.strides.begin()),
        "launching a strided copy");
}

Tensor Broadcast(const KernelContext& context, Tensor tensor, const Shape& shape) {
  if (tensor.size() == shape.num_elements()) return ViewOf(std::move(tensor), shape);
  const Shape padded = Concatenated(FilledShape(shape.rank() - tensor.rank(), 1), tensor.shape());
  Shape strides = RowMajorStrides(padded);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (padded[axis] == 1) strides[axis] = 0;
  }
  Tensor result = context.Scratch(tensor.dtype(), shape);
  CopyBox(context, shape, tensor, {0, strides}, result, {0, RowMajorStrides(shape)});
  return result;
}

}  // namespace tfmini::gpu
