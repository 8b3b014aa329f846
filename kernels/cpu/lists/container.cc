// Containers, and the arithmetic that gradients do on them.
#include "kernels/cpu/lists/container.h"

#include <algorithm>

#include "core/work.h"
#include "kernels/cpu/array/cell_copy.h"
#include "kernels/cpu/array/combine.h"
#include "kernels/cpu/array/shape.h"
#include "kernels/cpu/lists/elements.h"
#include "kernels/cpu/lists/register.h"

namespace tfmini {
namespace {

const Container& ContainerOf(const Handle& handle) {
  const auto* container = dynamic_cast<const Container*>(handle.get());
  if (container == nullptr) Fail("expected a TensorList or an optional, found {}", handle ? handle->kind() : "nothing");
  return *container;
}

Tensor ZerosLike(const Tensor& tensor, Arena* arena) {
  if (!tensor.has_value()) return {};
  Tensor zeros = Zeros(tensor.dtype(), tensor.shape(), arena);
  if (tensor.dtype() != DType::kVariant) return zeros;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (!Handles(tensor)[i]) continue;
    const std::shared_ptr<Container> copy = ContainerOf(Handles(tensor)[i]).Copy();
    for (int64_t k = 0; k < copy->size(); ++k) copy->Set(k, ZerosLike(copy->elements()[k], arena));
    Handles(zeros)[i] = copy;
  }
  return zeros;
}

Tensor Sum(const Tensor& a, const Tensor& b, Arena* arena) {
  if (!a.has_value() || !b.has_value()) return a.has_value() ? a : b;
  RequireElementType(a.dtype(), b.dtype());
  RequireShape(b, a.shape(), "each term");
  Tensor sum = Writable(a, arena);
  if (a.dtype() != DType::kVariant) {
    CombineInto(Combine::kAdd, b, sum);
    return sum;
  }
  for (int64_t i = 0; i < a.size(); ++i) {
    const std::shared_ptr<Container> copy = ContainerOf(Handles(a)[i]).Copy();
    const Container& other = ContainerOf(Handles(b)[i]);
    if (copy->kind() != other.kind() || copy->size() != other.size()) {
      Fail("cannot add {} of {} elements to {} of {}", other.kind(), other.size(), copy->kind(), copy->size());
    }
    for (int64_t k = 0; k < copy->size(); ++k) copy->Set(k, Sum(copy->elements()[k], other.elements()[k], arena));
    Handles(sum)[i] = copy;
  }
  return sum;
}

void ZerosLikeVariant(KernelContext& context) { context.SetOutput(0, ZerosLike(context.input(0), context.arena())); }

void AddVariants(KernelContext& context) {
  Tensor sum = context.input(0);
  for (int i = 1; i < context.num_inputs(); ++i) sum = Sum(sum, context.input(i), context.arena());
  context.SetOutput(0, std::move(sum));
}

}  // namespace

Handle Container::Clone() const {
  const std::shared_ptr<Container> copy = Copy();
  for (Tensor& element : copy->elements_) element = Persist(element);
  return copy;
}

void Container::Resize(int64_t size) {
  charge_.Resize(CheckedLength(size) * sizeof(Tensor));
  elements_.resize(size);
}

void Container::Set(int64_t index, Tensor value) {
  if (value.dtype() == DType::kVariant) {
    for (const Handle& handle : Handles(value)) {
      if (const auto* inner = dynamic_cast<const Container*>(handle.get()))
        depth_ = std::max(depth_, inner->depth_ + 1);
    }
    if (std::cmp_greater(depth_, CurrentLimits().nesting)) {
      FailPastLimit(&Limits::nesting, "the depth to which lists and optionals nest");
    }
  }
  elements_[index] = std::move(value);
}

void Container::Append(Tensor value) {
  Resize(size() + 1);
  Set(size() - 1, std::move(value));
}

void RegisterContainerKernels(KernelTable& kernels) {
  constexpr KernelTraits kVariants = {.types = {DType::kVariant}, .name = "variant"};
  kernels.Add("ZerosLike", ZerosLikeVariant, kVariants);
  kernels.Add("AddN", AddVariants, kVariants);
}

}  // namespace tfmini
