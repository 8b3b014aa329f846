// Feeds, control flow, and the containers that loops fill.
#include <algorithm>

#include "ir/facts.h"
#include "ir/infer.h"

namespace tfmini {
namespace {

void Forward(RuleContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) context.output(i) = context.input(0);
}

PartialShape Stacked(int64_t count, const PartialShape& element) {
  return element ? PartialShape(Concatenated({count}, *element)) : std::nullopt;
}

void SetContainer(RuleContext& context, PartialShape element, int64_t length) {
  context.output(0) = {Shape(), {}, std::move(element), std::max(length, kUnknown)};
}

void NewArray(RuleContext& context) {
  context.Set(1, Shape());
  const bool grows = context.attrs.Bool("dynamic_size");
  SetContainer(context, context.attrs.GetShape("element_shape"),
               grows ? kUnknown : context.Value(0).value_or(kUnknown));
}

void GatherArray(RuleContext& context) {
  const PartialShape element = Both(context.input(0).element, context.attrs.GetShape("element_shape"));
  context.Set(0, Stacked(context.Dims(1, 1)[0], element));
}

// A scalar stands for an unknown rank.
PartialShape ElementShapeInput(const RuleContext& context, int i) {
  const PartialShape& shape = context.ShapeOf(i);
  if (!shape || shape->rank() != 1 || (*shape)[0] < 0) return std::nullopt;
  return context.ValuesAsDims(i);
}

void NewList(RuleContext& context) {
  const int64_t length = context.node.op == "EmptyTensorList" ? 0 : context.Value(1).value_or(kUnknown);
  SetContainer(context, ElementShapeInput(context, 0), length);
}

void ListFromTensor(RuleContext& context) {
  const PartialShape& shape = context.ShapeOf(0);
  SetContainer(context, ElementShapeInput(context, 1), shape && shape->rank() > 0 ? (*shape)[0] : kUnknown);
}

void SetListItem(RuleContext& context) {
  const bool grows = context.node.op == "TensorListPushBack" || context.attrs.Bool("resize_if_index_out_of_bounds");
  context.output(0) = context.input(0);
  if (grows) context.output(0).length = kUnknown;
}

void StackList(RuleContext& context) {
  const Fact& list = context.input(0);
  const int64_t count = std::max(list.length, context.attrs.Int("num_elements"));
  context.Set(0, Stacked(count, Both(list.element, ElementShapeInput(context, 1))));
}

void GatherList(RuleContext& context) {
  context.Set(0, Stacked(ElementCount(context.ShapeOf(1)), context.input(0).element));
}

}  // namespace

void AddFlowRules(ShapeRules& rules) {
  rules.Add(kFeedOp, [](RuleContext& context) { context.Set(0, context.attrs.GetShape("shape")); });
  rules.Add("PlaceholderWithDefault",
            [](RuleContext& context) { context.Set(0, Either(context.attrs.GetShape("shape"), context.ShapeOf(0))); });
  rules.Add("Identity Switch _SwitchN Enter Exit NextIteration LoopCond Print GuaranteeConst", Forward);
  rules.Add("EnsureShape", [](RuleContext& context) {
    context.Set(0, Both(context.ShapeOf(0), context.attrs.GetShape("shape")), context.input(0).values);
  });
  rules.Add("VarHandleOp", [](RuleContext& context) {
    if (context.attrs.Has(kKeepsShapeAttr)) SetContainer(context, context.attrs.GetShape("shape"), kUnknown);
  });
  rules.Add("TensorArrayV3", NewArray);
  rules.Add("TensorArrayGatherV3", GatherArray);
  rules.Add("TensorArrayWriteV3 TensorArrayScatterV3 TensorArraySplitV3",
            [](RuleContext& context) { context.Set(0, context.ShapeOf(3)); });
  rules.Add("TensorArrayReadV3 TensorListGetItem ReadVariableOp",
            [](RuleContext& context) { context.Set(0, context.input(0).element); });
  rules.Add("TensorArraySizeV3 TensorListLength",
            [](RuleContext& context) { context.Set(0, Shape(), ValuesOfDims({context.input(0).length})); });
  rules.Add("EmptyTensorList TensorListReserve", NewList);
  rules.Add("TensorListFromTensor", ListFromTensor);
  rules.Add("TensorListSetItem TensorListPushBack", SetListItem);
  rules.Add("TensorListStack", StackList);
  rules.Add("TensorListGather", GatherList);
}

}  // namespace tfmini
