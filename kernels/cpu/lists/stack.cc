// The stacks in which a TensorFlow 1 loop keeps values for its gradient.
#include "core/budget.h"
#include "core/session_state.h"
#include "kernels/cpu/lists/elements.h"
#include "kernels/cpu/lists/register.h"

namespace tfmini {
namespace {

// It dies with its last handle, so it may hold arena memory.
struct Stack : Object {
  static constexpr std::string_view kKind = "a stack";
  std::string_view kind() const override { return kKind; }
  Handle Clone() const override {
    auto copy = std::make_shared<Stack>(*this);
    for (Tensor& value : copy->values) value = Persist(value);
    return copy;
  }
  void Clear() {
    closed = true;
    values.clear();
  }

  DType dtype = DType::kInvalid;
  int64_t max_size = -1;  // Negative for no bound.
  bool closed = false;
  MemoryCharge charge;
  std::vector<Tensor> values;
};

Stack& OpenStack(const KernelContext& context) {
  auto& stack = ObjectOf<Stack>(context.input(0));
  if (stack.closed) Fail("the stack is closed");
  RequireElementType(stack.dtype, context.output_type(0));
  return stack;
}

class Create : public Kernel {
 public:
  explicit Create(const NodeView& node) : dtype_(node.attrs.Type("elem_type")) {}

  void Run(KernelContext& context) override {
    auto stack = std::make_shared<Stack>();
    stack->dtype = dtype_;
    stack->max_size = ScalarInt(context.input(0), "max_size");
    context.SetOutput(0, MakeHandle(DType::kResource, std::move(stack)));
  }

 private:
  DType dtype_;
};

void Push(KernelContext& context) {
  Stack& stack = OpenStack(context);
  if (std::ssize(stack.values) == stack.max_size) Fail("the stack is full at {} elements", stack.max_size);
  context.state().WillHold<Stack>(context.input(0), context.input(1));
  stack.charge.Resize(CheckedLength(std::ssize(stack.values) + 1) * sizeof(Tensor));
  stack.values.push_back(context.SetOutput(0, context.TakeInput(1)));
}

void Pop(KernelContext& context) {
  Stack& stack = OpenStack(context);
  if (stack.values.empty()) Fail("cannot pop from an empty stack");
  context.SetOutput(0, std::move(stack.values.back()));
  stack.values.pop_back();
}

void Close(KernelContext& context) { ObjectOf<Stack>(context.input(0)).Clear(); }

}  // namespace

void RegisterStackKernels(KernelTable& kernels) {
  kernels.Add<Create>("StackV2");
  kernels.Add("StackPushV2", Push);
  kernels.Add("StackPopV2", Pop);
  kernels.Add("StackCloseV2", Close);
}

}  // namespace tfmini
