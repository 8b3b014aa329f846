// What a TensorFlow 2 cond uses for values that only one of its branches has.
#include "kernels/cpu/lists/optional.h"

#include <algorithm>

#include "kernels/cpu/lists/container.h"
#include "kernels/cpu/lists/elements.h"
#include "kernels/cpu/lists/register.h"

namespace tfmini {
namespace {

// Has a value if it has elements.
class Optional : public Container {
 public:
  static constexpr std::string_view kKind = "an optional";
  std::string_view kind() const override { return kKind; }
  std::shared_ptr<Container> Copy() const override { return std::make_shared<Optional>(*this); }
};

void OptionalOfInputs(KernelContext& context) {
  std::vector<Tensor> values(context.num_inputs());
  for (int i = 0; i < context.num_inputs(); ++i) values[i] = context.TakeInput(i);
  context.SetOutput(0, MakeOptional(std::move(values)));
}

void OptionalHasValue(KernelContext& context) {
  *context.Allocate(0, {}).data<bool>() = ObjectOf<Optional>(context.input(0)).size() > 0;
}

class OptionalGetValue : public Kernel {
 public:
  explicit OptionalGetValue(const NodeView& node) : shapes_(node.attrs.Shapes("output_shapes")) {
    if (shapes_.size() != node.output_types.size()) {
      Fail("there are {} output_shapes for {} output_types", shapes_.size(), node.output_types.size());
    }
  }

  void Run(KernelContext& context) override {
    const std::span<const Tensor> values = ObjectOf<Optional>(context.input(0)).elements();
    if (values.size() != shapes_.size()) Fail("the optional holds {} values, not {}", values.size(), shapes_.size());
    for (int i = 0; i < context.num_outputs(); ++i) {
      RequireElementType(values[i].dtype(), context.output_type(i));
      RequireElementShape(shapes_[i], values[i].shape());
      context.SetOutput(i, values[i]);
    }
  }

 private:
  std::vector<PartialShape> shapes_;
};

// A stand-in that nothing should read: zeros, with 0 for each unknown dimension.
class FakeParam : public Kernel {
 public:
  explicit FakeParam(const NodeView& node) : shape_(node.attrs.GetShape("shape").value_or(Shape())) {
    for (int64_t& dim : shape_) dim = std::max<int64_t>(dim, 0);
  }

  void Run(KernelContext& context) override { ZeroElements(context.Allocate(0, shape_)); }

 private:
  Shape shape_;
};

}  // namespace

Tensor MakeOptional(std::vector<Tensor> values) {
  auto optional = std::make_shared<Optional>();
  for (Tensor& value : values) optional->Append(std::move(value));
  return MakeHandle(DType::kVariant, std::move(optional));
}

void RegisterOptionalKernels(KernelTable& kernels) {
  kernels.Add("OptionalNone", OptionalOfInputs);
  kernels.Add("OptionalFromValue", OptionalOfInputs);
  kernels.Add("OptionalHasValue", OptionalHasValue);
  kernels.Add<OptionalGetValue>("OptionalGetValue");
  kernels.Add<FakeParam>("FakeParam");
}

}  // namespace tfmini
