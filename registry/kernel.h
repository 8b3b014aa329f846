// What a kernel is given, and what it must do.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/tensors.h"
#include "ir/attr.h"
#include "ir/op.h"

namespace tfmini {

struct Body;
class Arena;
class KernelTable;
class SessionState;
class WeightStore;
class Stream;

// A checked, canonical node, as a kernel sees it while it is being made. It does not outlive that.
struct NodeView {
  const std::string& name;
  Op op;
  const AttrMap& attrs;
  std::vector<DType> input_types;
  std::vector<DType> output_types;
  std::vector<const Tensor*> constants;  // For each input, its value if that never changes, else null.
  const KernelTable& kernels;
  WeightStore* store;  // The model's; it outlives the kernel.
  std::shared_ptr<const Params> params = {};
  std::shared_ptr<const Body> body = {};

  // Null unless it has parameters of this type.
  template <class P>
  const P* As() const {
    return dynamic_cast<const P*>(params.get());
  }
};

// One execution of a node. Inputs have the node's types, but any shape and any values.
// A kernel must set every output, and must not write to an input except through AllocateOrReuse or TakeInput.
class KernelContext {
 public:
  struct Input {
    Tensor* tensor;
    bool last_use;  // Nothing reads this slot afterwards, so the kernel may take it.
  };

  KernelContext(std::span<const Input> inputs, Tensor* outputs, std::span<const DType> output_types, Arena* arena,
                SessionState* state, Stream* stream = nullptr)
      : inputs_(inputs),
        outputs_(outputs),
        output_types_(output_types),
        arena_(arena),
        state_(state),
        stream_(stream) {}

  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  int num_outputs() const { return static_cast<int>(output_types_.size()); }
  const Tensor& input(int i) const { return *inputs_[i].tensor; }
  DType output_type(int i) const { return output_types_[i]; }

  // The input, moved out if this is its last use; input(i) is invalid afterwards. The result may be changed in place
  // only if IsExclusive says so. It is the way to forward a value: SetOutput(0, ViewOf(TakeInput(0), shape)).
  Tensor TakeInput(int i) { return inputs_[i].last_use ? std::move(*inputs_[i].tensor) : *inputs_[i].tensor; }

  // An output of the node's type, uninitialised unless it holds strings or handles.
  Tensor& Allocate(int output, const Shape& shape) { return outputs_[output] = Scratch(output_types_[output], shape); }

  // The same, but shares the memory of one of `candidates` (input numbers) if that has the output's type and size and
  // nothing else needs it. The inputs stay valid, so each element must be read before it is written.
  Tensor& AllocateOrReuse(int output, const Shape& shape, std::initializer_list<int> candidates);

  Tensor& SetOutput(int output, Tensor value) { return outputs_[output] = std::move(value); }
  Tensor& output(int i) { return outputs_[i]; }

  // Uninitialised working memory, which may also become an output. Only the kernel's own thread may ask for it or
  // drop it. Like inputs, it may be kept past the run only through Persist.
  Tensor Scratch(DType dtype, const Shape& shape) const {
    return stream_ == nullptr ? AllocateTensor(dtype, shape, arena_) : DeviceScratch(dtype, shape);
  }
  // Null but in a step that runs on a device. Then outputs and Scratch are on the device too.
  Stream* stream() const { return stream_; }
  Arena* arena() const { return arena_; }  // May be null.

  // Only for ops that their OpDef calls stateful, or that take a resource.
  SessionState& state() const;

  std::span<const Input> inputs() const { return inputs_; }

  // The context for a kernel that runs inside this one.
  KernelContext Nested(std::span<const Input> inputs, Tensor* outputs, std::span<const DType> output_types) const {
    return {inputs, outputs, output_types, arena_, state_, stream_};
  }
  KernelContext NestedOnHost(std::span<const Input> inputs, Tensor* outputs) const {
    return {inputs, outputs, output_types_, arena_, state_};
  }

 private:
  Tensor DeviceScratch(DType dtype, const Shape& shape) const;

  std::span<const Input> inputs_;
  Tensor* outputs_;
  std::span<const DType> output_types_;
  Arena* arena_;
  SessionState* state_;
  Stream* stream_;
};

// Computes one node for one session, so it may keep what it has prepared. Failures are thrown as Error.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // Called before each Run of a kernel that has a slower one behind it. Returns why it declines these inputs, or null.
  // The text stays valid until the next call.
  virtual const char* Prepare(const KernelContext& /*context*/) { return nullptr; }

  virtual void Run(KernelContext& context) = 0;

  // What the last Run chose, such as oneDNN's implementation. May be empty.
  virtual std::string Detail() const { return {}; }
};

}  // namespace tfmini
