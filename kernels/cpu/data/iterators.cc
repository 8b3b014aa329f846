// The ops that take elements out of a dataset.
#include "core/session_state.h"
#include "kernels/cpu/data/dataset.h"
#include "kernels/cpu/data/register.h"
#include "kernels/cpu/lists/optional.h"
#include "registry/ops/state.h"

namespace tfmini {
namespace {

struct Iterator final : Object {
  static constexpr std::string_view kKind = "an iterator";
  std::string_view kind() const override { return kKind; }
  Handle Clone() const override { return std::make_shared<Iterator>(*this); }
  void Clear() { next = nullptr; }

  void Start(const Tensor& handle, const SessionState& state) {
    const Dataset& dataset = ObjectOf<Dataset>(handle);
    if (is_busy) Fail("the iterator is started by its own dataset");
    next = dataset.start;
    owner = dataset.holds_resources ? &state : nullptr;
  }

  MaybeElement Next(SessionState& state) {
    if (!next)
      Fail(
          "the iterator has not been started; run its initialiser as a target of Session::Run, or feed this node's "
          "outputs");
    if (owner != nullptr && owner != &state) {
      Fail(
          "the iterator was started while loading, with the variables of that time; run its initialiser as a target of "
          "Session::Run");
    }
    if (std::exchange(is_busy, true)) Fail("the iterator is read by its own dataset");
    const std::unique_ptr<bool, void (*)(bool*)> busy(&is_busy, [](bool* flag) { *flag = false; });
    return next(state);
  }

  std::string name;  // Empty if it is anonymous.
  Cursor next;
  const SessionState* owner = nullptr;  // Of the resources that `next` holds.
  bool is_busy = false;
};

// A one-shot iterator starts itself, with the dataset that a function makes.
class NamedIterator : public Kernel {
 public:
  explicit NamedIterator(const NodeView& node) : name_(ResourceName(node.name, node.attrs)) {
    if (node.attrs.Has("dataset_factory")) factory_ = node.attrs.Function("dataset_factory");
  }

  void Run(KernelContext& context) override {
    SessionState& state = context.state();
    const Handle& handle = state.Resource(name_, [&]() -> Handle {
      auto iterator = std::make_shared<Iterator>();
      iterator->name = name_;
      if (!factory_) return iterator;
      const Element made = state.call_function(*factory_, {});
      if (made.size() != 1) Fail("its function must give one dataset, but gives {} values", made.size());
      iterator->Start(made[0], state);
      return iterator;
    });
    context.SetOutput(0, MakeHandle(DType::kResource, handle));
  }

 private:
  std::string name_;
  std::optional<FunctionAttr> factory_;
};

// The second output is TensorFlow's deleter, which has nothing to do.
void AnonymousIterator(KernelContext& context) {
  context.SetOutput(0, MakeHandle(DType::kResource, std::make_shared<Iterator>()));
  if (context.num_outputs() > 1) context.SetOutput(1, MakeHandle(DType::kVariant, nullptr));
}

void MakeIterator(KernelContext& context) {
  context.state().WillHold<Iterator>(context.input(1), context.input(0));
  ObjectOf<Iterator>(context.input(1)).Start(context.input(0), context.state());
}

MaybeElement NextOf(KernelContext& context) { return ObjectOf<Iterator>(context.input(0)).Next(context.state()); }

void GetNext(KernelContext& context) {
  MaybeElement element = NextOf(context);
  if (!element) Fail(ErrorCode::kOutOfRange, "the iterator has reached the end of its dataset");
  SetOutputs(context, std::move(*element));
}

void GetNextAsOptional(KernelContext& context) {
  context.SetOutput(0, MakeOptional(NextOf(context).value_or(Element())));
}

void ToStringHandle(KernelContext& context) {
  const std::string& name = ObjectOf<Iterator>(context.input(0)).name;
  if (name.empty()) Fail(ErrorCode::kUnsupported, "an anonymous iterator has no string handle");
  context.SetOutput(0, Tensor::Scalar(name));
}

void FromStringHandle(KernelContext& context) {
  const std::string& name = ScalarString(context.input(0), "the handle");
  const auto unknown = [&]() -> Handle { Fail("'{}' is no iterator's handle in this session", name); };
  ObjectOf<Iterator>(context.SetOutput(0, MakeHandle(DType::kResource, context.state().Resource(name, unknown))));
}

void ToSingleElement(KernelContext& context) {
  const Cursor next = ObjectOf<Dataset>(context.input(0)).start;
  MaybeElement element = next(context.state());
  if (!element) Fail("the dataset is empty");
  if (next(context.state())) Fail("the dataset has more than one element");
  SetOutputs(context, std::move(*element));
}

}  // namespace

void RegisterIteratorKernels(KernelTable& kernels) {
  for (const char* op : {"Iterator", "IteratorV2", "OneShotIterator"}) kernels.Add<NamedIterator>(op);
  for (const char* op : {"AnonymousIterator", "AnonymousIteratorV2", "AnonymousIteratorV3"})
    kernels.Add(op, AnonymousIterator);
  for (const char* op : {"IteratorGetNext", "IteratorGetNextSync"}) kernels.Add(op, GetNext);
  for (const char* op : {"IteratorFromStringHandle", "IteratorFromStringHandleV2"}) kernels.Add(op, FromStringHandle);
  kernels.Add("IteratorGetNextAsOptional", GetNextAsOptional);
  kernels.Add("IteratorToStringHandle", ToStringHandle);
  kernels.Add("MakeIterator", MakeIterator);
  kernels.Add("DeleteIterator", KernelFunction([](KernelContext& context) { ObjectOf<Iterator>(context.input(0)); }));
  kernels.Add("DatasetToSingleElement", ToSingleElement);
}

}  // namespace tfmini
