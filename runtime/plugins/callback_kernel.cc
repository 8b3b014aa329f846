#include "runtime/plugins/callback_kernel.h"

#include <algorithm>

#include "core/session_state.h"
#include "ir/rule_context.h"
#include "runtime/plugins/node_context.h"

namespace tfmini {
namespace {

struct Callbacks {
  KernelCallbacks kernel;
  ShapeCallback shape;
};

// It is among the session's resources, because a session makes a node's kernel anew for each set of feeds and fetches.
struct KernelState : Object {
  explicit KernelState(std::shared_ptr<const Callbacks> owner) : callbacks(std::move(owner)) {}
  KernelState(const KernelState&) = delete;
  KernelState& operator=(const KernelState&) = delete;
  ~KernelState() override {
    if (value && callbacks->kernel.destroy != nullptr) callbacks->kernel.destroy(*value);
  }

  std::string_view kind() const override { return "a plug-in kernel's state"; }
  Handle Clone() const override { return std::make_shared<KernelState>(callbacks); }

  std::shared_ptr<const Callbacks> callbacks;
  std::optional<void*> value;
};

class CallbackKernel : public Kernel {
 public:
  CallbackKernel(std::shared_ptr<const Callbacks> callbacks, const NodeView& node)
      : callbacks_(std::move(callbacks)),
        node_(node.name, node.attrs, node.input_types.size(), node.output_types.size()) {}

  void Run(KernelContext& context) override {
    const NodeContext::Scope scope(node_, context);
    context.state().KeepChanges();  // What the plug-in does is not known.
    if (!state_) state_ = StateIn(context.state());
    const ShapeCallback& shape = callbacks_->shape;
    if (shape.infer != nullptr) {
      std::vector<PartialShape> shapes(node_.InputCount());
      for (int i = 0; i < std::ssize(shapes); ++i) shapes[i] = context.input(i).shape();
      node_.Infer(std::move(shapes), [&] { shape.infer(&node_, shape.user_data.get()); });
    }
    if (shape.function != nullptr) {
      node_.CallIn(NodeContext::Phase::kShape, [&] { shape.function(&node_, shape.user_data.get()); });
    }
    node_.CallIn(NodeContext::Phase::kCompute, [&] { callbacks_->kernel.compute(&node_, *state_); });
    node_.DeliverOutputs();
    on_device_ = context.stream() != nullptr;
  }

  std::string Detail() const override { return on_device_ ? "on the GPU" : ""; }

 private:
  void* StateIn(SessionState& session) {
    const KernelCallbacks& kernel = callbacks_->kernel;
    if (kernel.create == nullptr) return kernel.user_data.get();
    const void* identity = callbacks_.get();
    const std::string name = fmt::format("plug-in kernel {} of {}", identity, node_.NodeName());
    const Handle handle = session.Resource(name, [this] { return std::make_shared<KernelState>(callbacks_); });
    auto& state = dynamic_cast<KernelState&>(*handle);
    if (!state.value) {
      void* made = nullptr;
      node_.CallIn(NodeContext::Phase::kCreate, [&] { made = kernel.create(&node_, kernel.user_data.get()); });
      state.value = made;
    }
    return *state.value;
  }

  std::shared_ptr<const Callbacks> callbacks_;
  NodeContext node_;
  std::optional<void*> state_;
  bool on_device_ = false;
};

class CallbackMaker : public KernelMaker {
 public:
  explicit CallbackMaker(Callbacks callbacks) : callbacks_(std::make_shared<const Callbacks>(std::move(callbacks))) {}
  Prepared Make(const NodeView& node) const override { return std::make_unique<CallbackKernel>(callbacks_, node); }

 private:
  std::shared_ptr<const Callbacks> callbacks_;
};

class InferRule : public OwnRule {
 public:
  explicit InferRule(ShapeCallback shape) : shape_(std::move(shape)) {}
  std::string ToString() const override { return {}; }

  void Apply(RuleContext& context) const override {
    std::vector<Dim> symbols = {Dim()};  // The plug-in sees number i as the size -1 - i.
    const auto size_of = [&symbols](const Dim& dim) -> int64_t {
      if (dim.number()) return *dim.number();
      const int64_t place = std::ranges::find(symbols, dim) - symbols.begin();
      if (place == std::ssize(symbols)) symbols.push_back(dim);
      return -1 - place;
    };
    std::vector<PartialShape> inputs(context.num_inputs());
    for (int i = 0; i < context.num_inputs(); ++i) {
      const MaybeDims& dims = context.ShapeOf(i);
      if (!dims) continue;
      std::vector<int64_t> sizes(dims->size());
      std::ranges::transform(*dims, sizes.begin(), size_of);
      inputs[i] = Shape(sizes.data(), sizes.data() + sizes.size());
    }
    NodeContext node(context.node.name, context.attrs, context.num_inputs(), context.num_outputs());
    const auto& outputs = node.Infer(std::move(inputs), [&] { shape_.infer(&node, shape_.user_data.get()); });
    for (int i = 0; i < context.num_outputs(); ++i) {
      const PartialShape& shape = outputs[i];
      if (!shape) continue;
      Dims dims;
      for (const int64_t size : *shape) dims.push_back(size >= 0 ? Dim(size) : symbols.at(-1 - size));
      context.Set(i, std::move(dims));
    }
  }

 private:
  ShapeCallback shape_;
};

}  // namespace

std::shared_ptr<const Params> CallbackRule(ShapeCallback shape) {
  return shape.infer != nullptr ? std::make_shared<const InferRule>(std::move(shape)) : nullptr;
}

std::shared_ptr<const KernelMaker> CallbackKernelMaker(KernelCallbacks kernel, ShapeCallback shape) {
  return std::make_shared<const CallbackMaker>(Callbacks{std::move(kernel), std::move(shape)});
}

}  // namespace tfmini
