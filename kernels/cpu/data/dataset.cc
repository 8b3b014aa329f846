#include "kernels/cpu/data/dataset.h"

#include "core/session_state.h"
#include "core/work.h"

namespace tfmini {

const Dataset& Stage::Input(int input) {
  const Dataset& dataset = ObjectOf<Dataset>(context.input(input));
  made_.stages += dataset.stages;
  made_.holds_resources |= dataset.holds_resources;
  return dataset;
}

Element Stage::Keep(int first, size_t count) {
  Element kept;
  for (int i = first; kept.size() < count; ++i) {
    const Tensor& value = kept.emplace_back(Persist(context.input(i)));
    made_.holds_resources |= value.dtype() == DType::kResource;
    if (value.dtype() != DType::kVariant) continue;
    for (const Handle& handle : Handles(value)) {
      const auto* dataset = dynamic_cast<const Dataset*>(handle.get());
      made_.stages += dataset != nullptr ? dataset->stages : 0;
      made_.holds_resources |= dataset != nullptr && dataset->holds_resources;
    }
  }
  return kept;
}

Stage::Function Stage::FunctionAt(std::string_view attr, int first) {
  return [function = attrs.Function(attr), captured = Keep(first, attrs.Types("Targuments").size())](
             SessionState& state, Element arguments) {
    arguments.insert(arguments.end(), captured.begin(), captured.end());
    return state.call_function(function, arguments);
  };
}

void Stage::Make(Cursor start, int64_t cardinality) {
  if (made_.stages > CurrentLimits().nesting) FailPastLimit(&Limits::nesting, "the number of a dataset's stages");
  made_.start = std::move(start);
  made_.cardinality = cardinality;
  context.SetOutput(0, MakeHandle(DType::kVariant, std::make_shared<Dataset>(std::move(made_))));
}

Cursor Mapped(Cursor input, Stage::Function function) {
  return [input = std::move(input), function = std::move(function)](SessionState& state) -> MaybeElement {
    MaybeElement element = input(state);
    return element ? MaybeElement(function(state, std::move(*element))) : std::nullopt;
  };
}

Cursor Slices(Element whole) {
  for (const Tensor& component : whole) {
    RequireMinRank(component, 1, "a component");
    if (component.dim(0) != whole[0].dim(0)) {
      Fail("the components {} and {} differ in their first dimension", whole[0].shape(), component.shape());
    }
  }
  return [whole = std::move(whole), next = int64_t{0}](SessionState& /*state*/) mutable -> MaybeElement {
    CheckStop();
    if (whole.empty() || next == whole[0].dim(0)) return std::nullopt;
    Element element;
    for (const Tensor& component : whole) {
      const Shape shape = SubShape(component.shape(), 1, component.rank());
      element.push_back(ViewOf(component, shape, next * shape.num_elements()));
    }
    ++next;
    return element;
  };
}

void SetOutputs(KernelContext& context, Element element) {
  if (std::ssize(element) != context.num_outputs())
    Fail("the element has {} components, not {}", element.size(), context.num_outputs());
  for (int i = 0; i < context.num_outputs(); ++i) {
    if (element[i].dtype() != context.output_type(i))
      Fail("component {} is {}, not {}", i, element[i].dtype(), context.output_type(i));
    context.SetOutput(i, std::move(element[i]));
  }
}

}  // namespace tfmini
