#include <algorithm>

#include "kernels/cpu/array/cell_copy.h"
#include "kernels/cpu/array/shape.h"
#include "kernels/cpu/lists/container.h"
#include "kernels/cpu/lists/elements.h"
#include "kernels/cpu/lists/register.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

struct TensorList : Container {
  static constexpr std::string_view kKind = "a TensorList";
  std::string_view kind() const override { return kKind; }
  std::shared_ptr<Container> Copy() const override { return std::make_shared<TensorList>(*this); }

  void Check(const Tensor& element) const {
    RequireElementType(dtype, element.dtype());
    RequireElementShape(element_shape, element.shape());
  }

  void PushBack(Tensor element) {
    Check(element);
    if (max_size != -1 && size() >= max_size) Fail("the list is full at {} elements", size());
    Append(std::move(element));
  }

  int64_t CheckedIndex(int64_t index) const {
    if (index < 0 || index >= size()) Fail("index {} is outside a list of {} elements", index, size());
    return index;
  }

  // Grows the list where an index lies past its end.
  void ScatterRows(const Tensor& indices, const Tensor& value) {
    RequireElementType(dtype, value.dtype());
    ForEachIndexedRow(indices, value, [this](int64_t index, Tensor row) {
      if (index >= size()) Resize(index + 1);
      Set(CheckedIndex(index), std::move(row));
    });
  }

  DType dtype = DType::kInvalid;
  PartialShape element_shape;
  int64_t max_size = -1;
};

// A scalar -1 stands for an unknown rank.
PartialShape ElementShapeInput(const KernelContext& context, int i) {
  const Tensor& input = context.input(i);
  const Shape shape = ShapeFromTensor(input, "element_shape");
  for (const int64_t dim : shape) {
    if (dim < -1 || (input.rank() == 0 && dim != -1)) Fail("element_shape holds {}, where only -1 has a meaning", dim);
  }
  return input.rank() == 0 ? std::nullopt : PartialShape(shape);
}

int64_t IntInput(const KernelContext& context, int i, std::string_view what) {
  RequireRank(context.input(i), 0, what);
  return *context.input(i).data<int32_t>();
}

TensorList& OutputNewList(KernelContext& context, DType dtype, int shape_input) {
  const auto list = std::make_shared<TensorList>();
  list->dtype = dtype;
  list->element_shape = ElementShapeInput(context, shape_input);
  context.SetOutput(0, MakeHandle(DType::kVariant, list));
  return *list;
}

// Makes input 0 output 0, without sharing its handles.
Tensor& OutputHandlesToChange(KernelContext& context) {
  return context.SetOutput(0, Writable(context.TakeInput(0), context.arena()));
}

// One of those lists, copied only if something else holds it, which keeps loops linear.
TensorList& ListToChange(Tensor& handles, int64_t index) {
  const auto& list = ObjectOf<TensorList>(ViewOf(handles, {}, index));
  Handle& handle = Handles(handles)[index];
  if (handle.use_count() > 1) handle = list.Copy();
  return static_cast<TensorList&>(*handle);
}

TensorList& OutputListToChange(KernelContext& context) {
  if (context.input(0).size() != 1) FailWrongObject(context.input(0), TensorList::kKind);
  return ListToChange(OutputHandlesToChange(context), 0);
}

const TensorList& ListToRead(const KernelContext& context) {
  const auto& list = ObjectOf<TensorList>(context.input(0));
  RequireElementType(list.dtype, context.output_type(0));
  return list;
}

PartialShape ElementShapeOf(const TensorList& list, const KernelContext& context, int shape_input) {
  return MergedElementShape(list.element_shape, ElementShapeInput(context, shape_input));
}

// Zeros for an element that was never set. Where the shape is not known, the other elements may tell it.
Tensor ElementOrZeros(const TensorList& list, int64_t index, const KernelContext& context, int shape_input) {
  if (list.elements()[index].has_value()) return list.elements()[index];
  PartialShape shape = ElementShapeOf(list, context, shape_input);
  if (!IsFullyKnown(shape)) {
    for (const Tensor& other : list.elements()) {
      if (other.has_value()) shape = MergedElementShape(shape, other.shape());
    }
  }
  return Zeros(list.dtype, KnownElementShape(shape), context.arena());
}

// EmptyTensorList and TensorListReserve.
class Create : public Kernel {
 public:
  explicit Create(const NodeView& node)
      : dtype_(node.attrs.Type("element_dtype")), reserves_(node.op == op::kTensorListReserve) {}

  void Run(KernelContext& context) override {
    TensorList& list = OutputNewList(context, dtype_, 0);
    const int64_t size = IntInput(context, 1, "the number of elements");
    if (reserves_) return list.Resize(size);
    list.max_size = size;
  }

 private:
  DType dtype_;
  bool reserves_;
};

void FromTensor(KernelContext& context) {
  const Tensor& value = context.input(0);
  RequireMinRank(value, 1, "the tensor");
  TensorList& list = OutputNewList(context, value.dtype(), 1);
  const Shape shape = SubShape(value.shape(), 1, value.rank());
  RequireElementShape(list.element_shape, shape);
  list.Resize(value.dim(0));
  const int64_t width = shape.num_elements();
  for (int64_t i = 0; i < list.size(); ++i) list.Set(i, ViewOf(value, shape, i * width));
}

void Scatter(KernelContext& context) {
  TensorList& list = OutputNewList(context, context.input(0).dtype(), 2);
  const int64_t size = context.num_inputs() > 3 ? IntInput(context, 3, "num_elements") : -1;
  if (size != -1) list.Resize(size);
  list.ScatterRows(context.input(1), context.input(0));
  if (size != -1 && list.size() > size) Fail("index {} is outside a list of {} elements", list.size() - 1, size);
}

void ScatterIntoExistingList(KernelContext& context) {
  OutputListToChange(context).ScatterRows(context.input(2), context.input(1));
}

void Split(KernelContext& context) {
  const Tensor& value = context.input(0);
  TensorList& list = OutputNewList(context, value.dtype(), 1);
  MergedElementShape(RowShape(list.element_shape), RowShape(value.shape()));
  for (Tensor& part : SplitRows(value, context.input(2))) list.Append(std::move(part));
}

void Resize(KernelContext& context) { OutputListToChange(context).Resize(IntInput(context, 1, "the size")); }

class SetItem : public Kernel {
 public:
  explicit SetItem(const NodeView& node) : grows_(node.attrs.Bool("resize_if_index_out_of_bounds")) {}

  void Run(KernelContext& context) override {
    const int64_t index = ScalarInt(context.input(1), "the index");
    Tensor item = context.TakeInput(2);
    TensorList& list = OutputListToChange(context);
    list.Check(item);
    if (grows_ && index >= list.size()) list.Resize(index + 1);
    list.Set(list.CheckedIndex(index), std::move(item));
  }

 private:
  bool grows_;
};

void PushBack(KernelContext& context) {
  Tensor item = context.TakeInput(1);
  OutputListToChange(context).PushBack(std::move(item));
}

void PushBackBatch(KernelContext& context) {
  const Tensor value = context.TakeInput(1);
  RequireMinRank(value, 1, "the tensor");
  RequireShape(context.input(0), {value.dim(0)}, "the batch of lists");
  const Shape shape = SubShape(value.shape(), 1, value.rank());
  Tensor& lists = OutputHandlesToChange(context);
  for (int64_t i = 0; i < lists.size(); ++i) {
    ListToChange(lists, i).PushBack(ViewOf(value, shape, i * shape.num_elements()));
  }
}

void ConcatLists(KernelContext& context) {
  const Tensor tails = context.TakeInput(1);
  RequireShape(tails, context.input(0).shape(), "the second batch of lists");
  Tensor& heads = OutputHandlesToChange(context);
  for (int64_t i = 0; i < heads.size(); ++i) {
    TensorList& head = ListToChange(heads, i);
    const auto& tail = ObjectOf<TensorList>(ViewOf(tails, {}, i));
    RequireElementType(head.dtype, tail.dtype);
    if (head.element_shape != tail.element_shape) {
      Fail("the lists have element shapes {} and {}", ToString(head.element_shape), ToString(tail.element_shape));
    }
    for (const Tensor& element : tail.elements()) head.Append(element);
  }
}

void PopBack(KernelContext& context) {
  TensorList& list = OutputListToChange(context);
  RequireElementType(list.dtype, context.output_type(1));
  if (list.size() == 0) Fail("cannot pop from an empty list");
  context.SetOutput(1, ElementOrZeros(list, list.size() - 1, context, 1));
  list.Resize(list.size() - 1);
}

void GetItem(KernelContext& context) {
  const TensorList& list = ListToRead(context);
  context.SetOutput(0, ElementOrZeros(list, list.CheckedIndex(ScalarInt(context.input(1), "the index")), context, 2));
}

void Length(KernelContext& context) { SetIntOutput(context, 0, ObjectOf<TensorList>(context.input(0)).size()); }

void ElementShape(KernelContext& context) {
  const PartialShape& shape = ObjectOf<TensorList>(context.input(0)).element_shape;
  if (!shape) return SetIntOutput(context, 0, -1);
  SetIntsOutput(context, 0, *shape);
}

class Stack : public Kernel {
 public:
  explicit Stack(const NodeView& node) : size_(node.attrs.Int("num_elements")) {}

  void Run(KernelContext& context) override {
    const TensorList& list = ListToRead(context);
    if (size_ != -1 && size_ != list.size()) Fail("expected a list of {} elements, found {}", size_, list.size());
    OutputStacked(context, list.elements(), ElementShapeOf(list, context, 1));
  }

 private:
  int64_t size_;
};

void Gather(KernelContext& context) {
  const TensorList& list = ListToRead(context);
  const Tensor& indices = context.input(1);
  std::vector<Tensor> chosen(CheckedLength(indices.size()));
  for (int64_t i = 0; i < indices.size(); ++i) chosen[i] = list.elements()[list.CheckedIndex(IntAt(indices, i))];
  OutputStacked(context, chosen, ElementShapeOf(list, context, 2));
}

// The first dimension of every element, as far as the shape or the elements that are set agree on one; else -1.
int64_t CommonLength(const TensorList& list, const PartialShape& shape) {
  const int64_t declared = shape ? (*shape)[0] : -1;
  int64_t common = declared;
  for (const Tensor& element : list.elements()) {
    if (!element.has_value()) continue;
    RequireMinRank(element, 1, "each element");
    if (declared >= 0) RequireElementShape(shape, element.shape());
    if (common >= 0 && common != element.dim(0)) return -1;
    common = element.dim(0);
  }
  return common;
}

class Concat : public Kernel {
 public:
  explicit Concat(const NodeView& node) {
    if (node.attrs.Has("element_shape")) shape_ = node.attrs.GetShape("element_shape");
  }

  void Run(KernelContext& context) override {
    const TensorList& list = ListToRead(context);
    const bool is_v2 = context.num_inputs() > 1;
    const PartialShape shape = is_v2 ? ElementShapeOf(list, context, 1) : shape_;
    const PartialShape row_shape = RowShape(shape);
    const int64_t common = CommonLength(list, shape);
    OutputConcatenated(context, list.elements(), row_shape, [&](int64_t index) {
      if (common >= 0) return common;
      if (!is_v2 || index >= context.input(2).size())
        Fail("element {} was never set, and nothing tells its length", index);
      return IntAt(context.input(2), index);
    });
  }

 private:
  PartialShape shape_;
};

}  // namespace

void RegisterTensorListKernels(KernelTable& kernels) {
  constexpr KernelTraits kBounded = {.limits = "16,777,216 elements at most"};
  kernels.Add<Create>("EmptyTensorList", kBounded);
  kernels.Add<Create>("TensorListReserve", kBounded);
  kernels.Add("TensorListFromTensor", FromTensor, kBounded);
  kernels.Add("TensorListScatter", Scatter);
  kernels.Add("TensorListScatterV2", Scatter);
  kernels.Add("TensorListScatterIntoExistingList", ScatterIntoExistingList);
  kernels.Add("TensorListSplit", Split);
  kernels.Add("TensorListResize", Resize);
  kernels.Add<SetItem>("TensorListSetItem");
  kernels.Add("TensorListPushBack", PushBack);
  kernels.Add("TensorListPushBackBatch", PushBackBatch);
  kernels.Add("TensorListConcatLists", ConcatLists);
  kernels.Add("TensorListPopBack", PopBack);
  kernels.Add("TensorListGetItem", GetItem);
  kernels.Add("TensorListLength", Length);
  kernels.Add("TensorListElementShape", ElementShape);
  kernels.Add<Stack>("TensorListStack");
  kernels.Add("TensorListGather", Gather);
  kernels.Add<Concat>("TensorListConcat");
  kernels.Add<Concat>("TensorListConcatV2");
}

}  // namespace tfmini
