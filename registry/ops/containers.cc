// TensorArrays, TensorLists, stacks and optionals.
#include "registry/ops/rules.h"

namespace tfmini {
namespace {

MaybeDims Stacked(Dim count, const MaybeDims& element) {
  return element ? MaybeDims(Joined({count}, *element)) : std::nullopt;
}

void SetContainer(RuleContext& context, MaybeDims element, Dim length) {
  context.output(0) = {Dims(), {}, std::move(element), length.AsSize()};
}

void NewArray(RuleContext& context) {
  context.Set(1, Dims());
  SetContainer(context, DimsOf(context.attrs.GetShape("element_shape")),
               context.attrs.Bool("dynamic_size") ? Dim() : context.Value(0));
  context.output(0).array = &context.node;
}

// No element can be written twice, so a scatter of as many as the array has settles them all.
void ScatterArray(RuleContext& context) {
  Like<3>(context);
  const Fact& array = context.input(0);
  if (array.array == nullptr || !AreSame(array.length, context.DimsOf(1, 1)[0])) return;
  context.output(0) = {context.ShapeOf(3), {}, WithHead({}, context, 2, 1), {}, array.array};
}

void ReadArray(RuleContext& context) {
  const Fact& array = context.input(0);
  const Fact& flow = context.input(2);
  context.Set(0,
              array.array != nullptr && array.array == flow.array ? Both(array.element, flow.element) : array.element);
}

void GatherArray(RuleContext& context) {
  const MaybeDims element = Both(context.input(0).element, DimsOf(context.attrs.GetShape("element_shape")));
  context.Set(0, Stacked(context.DimsOf(1, 1)[0], element));
}

void Element(RuleContext& context) { context.Set(0, context.input(0).element); }

void Length(RuleContext& context) { context.Set(0, Dims(), {context.input(0).length}); }

// The elements end to end, and their lengths.
void ConcatElements(RuleContext& context) {
  context.Set(1, Dims(1));
  const MaybeDims& element = context.input(0).element;
  if (element && !element->empty()) context.Set(0, Dims(element->size()));
}

// A scalar stands for an unknown rank.
MaybeDims ElementShapeInput(const RuleContext& context, int i) {
  const MaybeDims& shape = context.ShapeOf(i);
  return shape && shape->size() == 1 && shape->front().number() ? MaybeDims(context.Sizes(i)) : std::nullopt;
}

void ListFromTensor(RuleContext& context) {
  SetContainer(context, ElementShapeInput(context, 1), context.input(0).rank() > 0 ? DimAt(context, 0, 0) : Dim());
}

template <int kElementShape>
void NewList(RuleContext& context) {
  SetContainer(context, ElementShapeInput(context, kElementShape), Dim());
}

void GrowList(RuleContext& context) { SetContainer(context, context.input(0).element, Dim()); }

void SetListItem(RuleContext& context) {
  context.attrs.Bool("resize_if_index_out_of_bounds") ? GrowList(context) : Forward(context);
}

void PopList(RuleContext& context) {
  GrowList(context);
  context.Set(1, context.input(0).element);
}

void StackList(RuleContext& context) {
  const Fact& list = context.input(0);
  const int64_t declared = context.attrs.Int("num_elements");
  context.Set(0,
              Stacked(declared >= 0 ? Dim(declared) : list.length, Both(list.element, ElementShapeInput(context, 1))));
}

using Rule = void (*)(RuleContext&);
constexpr OpInfo Uses(Rule rule) { return {rule, kUsesContainer}; }
constexpr OpInfo Moves(Rule rule, int input = -1, int output = -1) {
  return {.rule = rule, .traits = kUsesContainer | kMovesElements, .value_input = input, .value_output = output};
}
constexpr OpInfo Writes(int input, Rule rule) { return Moves(rule, input); }
constexpr OpInfo Reads(int output, Rule rule) { return Moves(rule, -1, output); }

}  // namespace

void AddContainerOps(OpRecords& ops) {
  ops.Add("TensorArrayV3", Uses(NewArray));
  ops.Add("TensorArrayWriteV3", Writes(2, Like<3>));
  ops.Add("TensorArrayScatterV3", Writes(2, ScatterArray));
  ops.Add("TensorArraySplitV3", Writes(1, Like<3>));
  ops.Add("TensorArrayReadV3", Reads(0, ReadArray));
  ops.Add("TensorArrayGatherV3", Reads(0, GatherArray));
  ops.Add("TensorArrayConcatV3 TensorListConcat TensorListConcatV2", Reads(0, ConcatElements));
  ops.Add("TensorArraySizeV3", Uses(Length));
  ops.Add("TensorArrayCloseV3 TensorArrayGradV3 TensorArrayGradWithShape", Uses(Scalars));

  ops.Add("EmptyTensorList", Uses([](RuleContext& c) { SetContainer(c, ElementShapeInput(c, 0), 0); }));
  ops.Add("TensorListReserve", Uses([](RuleContext& c) { SetContainer(c, ElementShapeInput(c, 0), c.Value(1)); }));
  ops.Add("TensorListFromTensor", Writes(0, ListFromTensor));
  ops.Add("TensorListScatter TensorListScatterV2", Writes(0, NewList<2>));
  ops.Add("TensorListSplit", Writes(0, Scalars));
  ops.Add("TensorListGetItem", Reads(0, Element));
  ops.Add("TensorListSetItem", Writes(2, SetListItem));
  ops.Add("TensorListPushBack TensorListScatterIntoExistingList", Writes(1, GrowList));
  ops.Add("TensorListResize", Moves([](RuleContext& c) { SetContainer(c, c.input(0).element, c.Value(1)); }));
  ops.Add("TensorListPopBack", Reads(1, PopList));
  ops.Add("TensorListStack", Reads(0, StackList));
  ops.Add("TensorListGather",
          Reads(0, [](RuleContext& c) { c.Set(0, Stacked(Product(c.ShapeOf(1)), c.input(0).element)); }));
  ops.Add("TensorListLength", Moves(Length));
  ops.Add("TensorListElementShape", Moves(nullptr));
  ops.Add("TensorListConcatLists TensorListPushBackBatch", Uses(Like<0>));

  ops.Add("StackCloseV2 StackV2 OptionalFromValue OptionalHasValue OptionalNone", {Scalars});
  ops.Add("StackPushV2", {Like<1>});
  ops.Add("OptionalGetValue StackPopV2", {});
}

}  // namespace tfmini
