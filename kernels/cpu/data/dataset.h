#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

// The components of one element of a dataset. They lie on the heap.
using Element = std::vector<Tensor>;
using MaybeElement = std::optional<Element>;

// A place in a dataset. A call gives the next element, or nothing from the end on. A copy goes on by itself.
using Cursor = std::function<MaybeElement(SessionState&)>;

// A variant. It never changes.
struct Dataset final : Object {
  static constexpr std::string_view kKind = "a dataset";
  static constexpr int64_t kEndless = -1;
  static constexpr int64_t kUnknown = -2;

  std::string_view kind() const override { return kKind; }
  Handle Clone() const override { return std::make_shared<Dataset>(*this); }

  Cursor start;
  int64_t cardinality = kUnknown;
  uint64_t stages = 1;           // With those that it draws on. Cursors nest as deep, and are copied as a whole.
  bool holds_resources = false;  // Which then belong to one session.
};

// A node that makes a dataset, while it runs.
class Stage {
 public:
  Stage(KernelContext& context, const AttrMap& attrs) : context(context), attrs(attrs) {}

  const Dataset& Input(int input);
  // Inputs [first, first + count), as values that outlast the run.
  Element Keep(int first, size_t count);
  int64_t Count(int input, std::string_view what) const { return ScalarInt(context.input(input), what); }

  // The function that an attr names. It takes what it is given, and then the node's captured inputs, from `first` on.
  using Function = std::function<Element(SessionState&, Element)>;
  Function FunctionAt(std::string_view attr, int first);

  // Sets the output. Throws Error past Limits::nesting.
  void Make(Cursor start, int64_t cardinality = Dataset::kUnknown);

  KernelContext& context;
  const AttrMap& attrs;

 private:
  Dataset made_;
};

// The kernel of an op that needs its attrs and a Stage.
template <void (*kRun)(Stage&)>
class StageKernel : public Kernel {
 public:
  explicit StageKernel(const NodeView& node) : attrs_(node.attrs) {}

  void Run(KernelContext& context) override {
    Stage stage(context, attrs_);
    kRun(stage);
  }

 private:
  AttrMap attrs_;
};

Cursor Mapped(Cursor input, Stage::Function function);
// The slices of the components along their first axis. Throws Error unless they all have as many.
Cursor Slices(Element whole);

// Throws Error unless the element has the node's output types.
void SetOutputs(KernelContext& context, Element element);

}  // namespace tfmini
