// The base of the kernels that launch tfmini's own device code.
#pragma once

#include <memory>
#include <optional>

#include "kernels/gpu/cuda/elements.h"
#include "kernels/gpu/gpu.h"

namespace tfmini::gpu {

inline constexpr TypeSet kFloatElements = kFloatTypes + kHalfTypes;
inline constexpr TypeSet kIntElements = kIndexTypes + kNarrowIntTypes + TypeList<uint32_t>();
inline constexpr TypeSet kRealElements = kFloatElements | kIntElements;
inline constexpr TypeSet kOrderedElements = kRealElements | TypeSet{DType::kBool};
// Plain data of up to 8 bytes, and all plain data.
inline constexpr TypeSet kWordElements =
    kOrderedElements | kQuantizedTypes | TypeSet{DType::kUInt64, DType::kComplex64};
inline constexpr TypeSet kPlainElements = kWordElements | TypeSet{DType::kComplex128};

// It takes only inputs that are plainly valid. The rest goes to the CPU kernel, which computes it or names the fault.
class PlannedKernel : public Kernel {
 public:
  const char* Prepare(const KernelContext& context) final;
  void Run(KernelContext& context) final;

 protected:
  // Sets `shape_`, or returns false to decline. It may throw what the CPU kernel would.
  virtual bool Plan(const KernelContext& context) = 0;
  // Sets the outputs. It is not called for a sole output that is empty.
  virtual void Launch(KernelContext& context) = 0;

  // Throws Error, with the shapes, if a launch failed.
  void Launched(cudaError_t status) const;

  Shape shape_;  // Of output 0.
};

// A factory for a kernel that serves several ops.
template <class K, auto... kArguments>
Prepared Make(const NodeView& node) {
  return std::unique_ptr<Kernel>(new K(node, kArguments...));
}

std::optional<Element> ElementOf(DType dtype);
// The tensor's type must have an Element.
Source SourceOf(const Tensor& tensor);
Target TargetOf(Tensor& tensor);
// The type in which `dtype` is computed.
DType ComputeType(DType dtype);

// For a shape of 1 to kMostElements elements.
AxisView ViewAround(const Shape& shape, int axis);

// The axes that a vector names, none of them negative; nothing unless each is in range and occurs once.
std::optional<Shape> DistinctAxes(const Tensor& given, int rank);

}  // namespace tfmini::gpu
