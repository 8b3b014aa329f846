// Resource variables. Input 0 of every op but VarHandleOp is the handle.
#include "core/mapped.h"
#include "core/session_state.h"
#include "core/variable.h"
#include "kernels/cpu/array/cell_copy.h"
#include "kernels/cpu/array/indexing.h"
#include "kernels/cpu/array/shape.h"
#include "kernels/cpu/array/slice.h"
#include "kernels/cpu/state/register.h"
#include "registry/ops/state.h"

namespace tfmini {
namespace {

Variable& AssignedVariable(const KernelContext& context) {
  auto& variable = ObjectOf<Variable>(context.input(0));
  if (!variable.value.has_value()) {
    Fail(ErrorCode::kNotFound,
         "variable '{}' has no value; load a checkpoint that holds it, or run its initialiser first", variable.name);
  }
  if (IsMapped(variable.value)) variable.value = Aligned(variable.value);
  return variable;
}

void RequireType(const Variable& variable, DType dtype) {
  if (variable.value.dtype() != dtype)
    Fail("variable '{}' holds {}, not {}", variable.name, variable.value.dtype(), dtype);
}

const Tensor& ValueToRead(const KernelContext& context) {
  const Variable& variable = AssignedVariable(context);
  RequireType(variable, context.output_type(0));
  return variable.value;
}

// The value, no longer shared with earlier reads or with the model.
Tensor& ValueToChange(const KernelContext& context, DType dtype) {
  Variable& variable = AssignedVariable(context);
  RequireType(variable, dtype);
  // These may refer to arena memory, which would outlive the run.
  if (IsHandle(dtype))
    Fail(ErrorCode::kUnsupported, "variable '{}' holds {} and can only be assigned whole", variable.name, dtype);
  if (!IsExclusive(variable.value)) variable.value = variable.value.Clone();
  return variable.value;
}

class VarHandle : public Kernel {
 public:
  explicit VarHandle(const NodeView& node)
      : name_(ResourceName(node.name, node.attrs)), shape_(node.attrs.GetShape("shape")) {}

  void Run(KernelContext& context) override {
    const Handle& variable = context.state().Resource(name_, [this]() -> Handle {
      auto made = std::make_shared<Variable>();
      made->name = name_;
      made->declared_shape = shape_;
      return made;
    });
    if (!handle_.has_value() || Handles(handle_)[0] != variable) handle_ = MakeHandle(DType::kResource, variable);
    context.SetOutput(0, handle_);
  }

 private:
  std::string name_;
  PartialShape shape_;
  Tensor handle_;
};

void ReadVariable(KernelContext& context) { context.SetOutput(0, ValueToRead(context)); }

class AssignVariable : public Kernel {
 public:
  explicit AssignVariable(const NodeView& node)
      : keeps_shape_(node.attrs.Bool("validate_shape")), is_constant_(node.constants[1] != nullptr) {}

  void Run(KernelContext& context) override {
    auto& variable = ObjectOf<Variable>(context.input(0));
    Tensor& old = variable.value;
    const Tensor& value = context.input(1);
    if (value.dtype() == DType::kResource) Fail(ErrorCode::kUnsupported, "a variable cannot hold a resource");
    context.state().WillHold<Variable>(context.input(0), value);
    if (old.has_value()) {
      RequireType(variable, value.dtype());
      if (old.shape() == value.shape() && IsPlainData(old.dtype()) && IsExclusive(old)) {
        return CopyRange(value, 0, old, 0, old.size());
      }
      if (keeps_shape_ && old.shape() != value.shape()) {
        Fail("variable '{}' has shape {}, but the new value has {}", variable.name, old.shape(), value.shape());
      }
    } else if (keeps_shape_ && !AreCompatible(variable.declared_shape, value.shape())) {
      Fail("variable '{}' has shape {}, but the new value has {}", variable.name, ToString(variable.declared_shape),
           value.shape());
    }
    // A shared value may be a feed, which the caller is free to overwrite after the run.
    const bool may_keep = is_constant_ || IsExclusive(value) || IsMapped(value) || IsHandle(value.dtype());
    old = may_keep ? Persist(value) : value.Clone();
  }

 private:
  bool keeps_shape_;
  bool is_constant_;
};

template <Combine kHow>
void CombineVariable(KernelContext& context) {
  CombineInto(kHow, context.input(1), ValueToChange(context, context.input(1).dtype()));
}

void VarIsInitialized(KernelContext& context) {
  *context.Allocate(0, {}).data<bool>() = ObjectOf<Variable>(context.input(0)).value.has_value();
}

void VariableShape(KernelContext& context) { SetIntsOutput(context, 0, AssignedVariable(context).value.shape()); }

class DestroyResource : public Kernel {
 public:
  explicit DestroyResource(const NodeView& node) : may_be_absent_(node.attrs.Bool("ignore_lookup_error")) {}

  void Run(KernelContext& context) override {
    for (const Handle& handle : Handles(context.input(0))) {
      auto* variable = dynamic_cast<Variable*>(handle.get());
      if (variable != nullptr) (may_be_absent_ ? *variable : AssignedVariable(context)).value.Reset();
    }
  }

 private:
  bool may_be_absent_;
};

// Reads never copy.
void DisableCopyOnRead(KernelContext& context) { AssignedVariable(context); }

// A view of the variable would make the next update copy all of it.
void OutputUnshared(KernelContext& context, Tensor gathered) {
  context.SetOutput(0, Writable(std::move(gathered), context.arena()));
}

class ResourceGather : public Kernel {
 public:
  explicit ResourceGather(const NodeView& node) : batch_dims_(node.attrs.Int("batch_dims")) {}

  void Run(KernelContext& context) override {
    const Tensor& indices = context.input(1);
    const int64_t axis = batch_dims_ < 0 ? batch_dims_ + indices.rank() : batch_dims_;
    OutputUnshared(context, Gathered(ValueToRead(context), indices, axis, batch_dims_, context.arena()));
  }

 private:
  int64_t batch_dims_;
};

void ResourceGatherNd(KernelContext& context) {
  OutputUnshared(context, GatheredNd(ValueToRead(context), context.input(1), BadIndices::kFail, context.arena()));
}

template <Combine kHow>
void ResourceScatter(KernelContext& context) {
  const Tensor& updates = context.input(2);
  Scatter(kHow, context.input(1), updates, ValueToChange(context, updates.dtype()), context.arena());
}

template <Combine kHow>
class ResourceScatterNd : public Kernel {
 public:
  explicit ResourceScatterNd(const NodeView& node) : policy_(BadIndicesPolicy(node.attrs)) {}

  void Run(KernelContext& context) override {
    const Tensor& updates = context.input(2);
    ScatterNd(kHow, context.input(1), updates, policy_, ValueToChange(context, updates.dtype()), context.arena());
  }

 private:
  BadIndices policy_;
};

class ResourceStridedSliceAssign : public StridedSliceKernel {
 public:
  using StridedSliceKernel::StridedSliceKernel;

  void Run(KernelContext& context) override {
    Tensor& target = ValueToChange(context, context.input(4).dtype());
    AssignSlice(target, Resolve(context, target.shape()), context.input(4), context.arena());
  }
};

class ResourceCountUpTo : public Kernel {
 public:
  explicit ResourceCountUpTo(const NodeView& node) : limit_(node.attrs.Int("limit")) {}

  void Run(KernelContext& context) override {
    Tensor& counter = ValueToChange(context, context.output_type(0));
    RequireRank(counter, 0, "the counter");
    const int64_t count = IntAt(counter, 0);
    if (count >= limit_) Fail("the counter has reached its limit of {}", limit_);
    SetIntOutput(context, 0, count);
    SetIntAt(counter, 0, count + 1);
  }

 private:
  int64_t limit_;
};

template <Combine kHow>
void RegisterScatters(KernelTable& kernels) {
  const TypeSet types = CombinableTypes(kHow);
  kernels.Add(fmt::format("ResourceScatter{}", CombineName(kHow)), ResourceScatter<kHow>,
              {.types = types, .type_attr = "dtype"});
  if constexpr (kHow != Combine::kMul && kHow != Combine::kDiv) {
    kernels.Add<ResourceScatterNd<kHow>>(fmt::format("ResourceScatterNd{}", CombineName(kHow)), {.types = types});
  }
}

}  // namespace

void RegisterVariableKernels(KernelTable& kernels) {
  using enum Combine;
  constexpr KernelTraits kNumbers = {.types = kNumberTypes + kHalfTypes, .type_attr = "dtype"};
  kernels.Add<VarHandle>("VarHandleOp");
  kernels.Add("ReadVariableOp", ReadVariable);
  kernels.Add<AssignVariable>("AssignVariableOp");
  kernels.Add("AssignAddVariableOp", CombineVariable<kAdd>, kNumbers);
  kernels.Add("AssignSubVariableOp", CombineVariable<kSub>, kNumbers);
  kernels.Add("VarIsInitializedOp", VarIsInitialized);
  kernels.Add("VariableShape", VariableShape);
  kernels.Add<DestroyResource>("DestroyResourceOp", {.limits = "resources other than variables stay as they are"});
  kernels.Add("DisableCopyOnRead", DisableCopyOnRead);
  kernels.Add<ResourceGather>("ResourceGather");
  kernels.Add("ResourceGatherNd", ResourceGatherNd);
  kernels.Add<ResourceStridedSliceAssign>("ResourceStridedSliceAssign");
  kernels.Add<ResourceCountUpTo>("ResourceCountUpTo", {.types = kIndexTypes});
  RegisterScatters<kUpdate>(kernels);
  RegisterScatters<kAdd>(kernels);
  RegisterScatters<kSub>(kernels);
  RegisterScatters<kMul>(kernels);
  RegisterScatters<kDiv>(kernels);
  RegisterScatters<kMin>(kernels);
  RegisterScatters<kMax>(kernels);
}

}  // namespace tfmini
