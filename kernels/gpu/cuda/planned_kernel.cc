#include "kernels/gpu/cuda/planned_kernel.h"

#include <algorithm>
#include <iterator>

namespace tfmini::gpu {

const char* PlannedKernel::Prepare(const KernelContext& context) {
  constexpr const char* kTooLarge = "a tensor has too many elements for 32-bit positions";
  for (int i = 0; i < context.num_inputs(); ++i) {
    if (context.input(i).size() > kMostElements) return kTooLarge;
  }
  if (!Plan(context)) return "the inputs are empty, unusual or invalid";
  return shape_.num_elements() > kMostElements ? kTooLarge : nullptr;
}

void PlannedKernel::Run(KernelContext& context) {
  if (context.num_outputs() == 1 && shape_.num_elements() == 0) {
    context.Allocate(0, shape_);
  } else {
    Launch(context);
  }
}

void PlannedKernel::Launched(cudaError_t status) const {
  if (status != cudaSuccess) Check(status, "launching a CUDA kernel for a result of shape " + shape_.ToString());
}

std::optional<Element> ElementOf(DType dtype) {
  using enum DType;
  // In the order of Element.
  static constexpr DType kTypes[] = {kFloat32, kFloat16, kBFloat16, kFloat64, kBool,  kInt8,  kUInt8,
                                     kInt16,   kUInt16,  kInt32,    kUInt32,  kInt64, kUInt64};
  const DType* found = std::ranges::find(kTypes, dtype);
  if (found == std::end(kTypes)) return std::nullopt;
  return static_cast<Element>(found - kTypes);
}

Source SourceOf(const Tensor& tensor) {
  const std::optional<Element> type = ElementOf(tensor.dtype());
  if (!type) Fail(ErrorCode::kUnsupported, "the CUDA kernels do not compute with {}", tensor.dtype());
  return {tensor.raw_data(), *type};
}

Target TargetOf(Tensor& tensor) { return {tensor.raw_data(), SourceOf(tensor).type}; }

DType ComputeType(DType dtype) {
  if (IsHalf(dtype)) return DType::kFloat32;
  return IsFloat(dtype) ? dtype : DType::kInt64;
}

AxisView ViewAround(const Shape& shape, int axis) {
  return {static_cast<uint32_t>(DimProduct(shape, 0, axis)), static_cast<uint32_t>(shape[axis]),
          static_cast<uint32_t>(DimProduct(shape, axis + 1, shape.rank()))};
}

std::optional<Shape> DistinctAxes(const Tensor& given, int rank) {
  if (given.rank() != 1) return std::nullopt;
  Shape axes;
  for (int64_t i = 0; i < given.size(); ++i) {
    const int64_t axis = IntAt(given, i);
    if (axis < -rank || axis >= rank || std::ranges::count(axes, (axis + rank) % rank) > 0) return std::nullopt;
    axes.push_back((axis + rank) % rank);
  }
  return axes;
}

}  // namespace tfmini::gpu
