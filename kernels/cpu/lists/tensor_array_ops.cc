// The flow values of these ops only put them in order; nothing reads them.
#include "core/session_state.h"
#include "kernels/cpu/array/shape.h"
#include "kernels/cpu/lists/elements.h"
#include "kernels/cpu/lists/register.h"
#include "kernels/cpu/lists/tensor_array.h"

namespace tfmini {
namespace {

TensorArray& ArrayOf(const KernelContext& context) {
  auto& array = ObjectOf<TensorArray>(context.input(0));
  if (array.is_closed()) Fail("the TensorArray is closed");
  return array;
}

TensorArray& ArrayToRead(const KernelContext& context) {
  TensorArray& array = ArrayOf(context);
  RequireElementType(array.options().dtype, context.output_type(0));
  return array;
}

TensorArray& ArrayToWrite(const KernelContext& context, const Tensor& value) {
  context.state().WillHold<TensorArray>(context.input(0), value);
  return ArrayOf(context);
}

class Create : public Kernel {
 public:
  explicit Create(const NodeView& node)
      : options_{node.attrs.Type("dtype"), node.attrs.GetShape("element_shape"), node.attrs.Bool("dynamic_size"),
                 node.attrs.Bool("clear_after_read"), node.attrs.Bool("identical_element_shapes")} {}

  void Run(KernelContext& context) override {
    RequireRank(context.input(0), 0, "the size");
    context.SetOutput(
        0, MakeHandle(DType::kResource, std::make_shared<TensorArray>(options_, IntAt(context.input(0), 0))));
    ZeroElements(context.Allocate(1, {}));
  }

 private:
  TensorArray::Options options_;
};

int64_t IndexOf(const KernelContext& context) {
  RequireRank(context.input(1), 0, "the index");
  return *context.input(1).data<int32_t>();
}

void Read(KernelContext& context) {
  context.SetOutput(0, ArrayToRead(context).Read(IndexOf(context), context.arena()));
}

void Write(KernelContext& context) {
  const int64_t index = IndexOf(context);
  TensorArray& array = ArrayToWrite(context, context.input(2));
  array.Write(index, context.TakeInput(2), context.arena());
  context.SetOutput(0, context.TakeInput(3));
}

class Gather : public Kernel {
 public:
  explicit Gather(const NodeView& node) : element_shape_(node.attrs.GetShape("element_shape")) {}

  void Run(KernelContext& context) override {
    TensorArray& array = ArrayToRead(context);
    array.LearnElementShape(element_shape_);
    const Tensor& indices = context.input(1);
    RequireRank(indices, 1, "indices");
    std::vector<Tensor> elements(CheckedLength(indices.size()));
    for (int64_t i = 0; i < indices.size(); ++i) elements[i] = array.Read(indices.data<int32_t>()[i], context.arena());
    OutputStacked(context, elements, array.options().element_shape);
  }

 private:
  PartialShape element_shape_;
};

void Scatter(KernelContext& context) {
  TensorArray& array = ArrayToWrite(context, context.input(2));
  RequireElementType(array.options().dtype, context.input(2).dtype());
  ForEachIndexedRow(context.input(1), context.input(2),
                    [&](int64_t index, Tensor row) { array.Write(index, std::move(row), context.arena()); });
  context.SetOutput(0, context.TakeInput(3));
}

class Concat : public Kernel {
 public:
  explicit Concat(const NodeView& node) : row_shape_(node.attrs.GetShape("element_shape_except0")) {}

  void Run(KernelContext& context) override {
    TensorArray& array = ArrayToRead(context);
    std::vector<Tensor> elements(CheckedLength(array.size()));
    for (int64_t i = 0; i < array.size(); ++i) elements[i] = array.Read(i, context.arena());
    OutputConcatenated(context, elements, row_shape_, [](int64_t /*index*/) { return int64_t{0}; });
  }

 private:
  PartialShape row_shape_;
};

void Split(KernelContext& context) {
  TensorArray& array = ArrayToWrite(context, context.input(1));
  std::vector<Tensor> parts = SplitRows(context.input(1), context.input(2));
  const int64_t count = std::ssize(parts);
  if (count < array.size()) Fail("{} lengths are too few for a TensorArray of size {}", count, array.size());
  for (int64_t i = 0; i < count; ++i) array.Write(i, std::move(parts[i]), context.arena());
  context.SetOutput(0, context.TakeInput(3));
}

void Size(KernelContext& context) { SetIntOutput(context, 0, ArrayOf(context).size()); }

void Close(KernelContext& context) { ObjectOf<TensorArray>(context.input(0)).Clear(); }

class Gradient : public Kernel {
 public:
  explicit Gradient(const NodeView& node) : source_(node.attrs.String("source")) {}

  void Run(KernelContext& context) override {
    const Shape leading = context.num_inputs() > 2 ? ShapeFromTensor(context.input(2), "shape_to_prepend") : Shape();
    context.SetOutput(0, MakeHandle(DType::kResource, ArrayOf(context).Gradient(source_, leading)));
    context.SetOutput(1, context.TakeInput(1));
  }

 private:
  std::string source_;
};

}  // namespace

void RegisterTensorArrayKernels(KernelTable& kernels) {
  kernels.Add<Create>("TensorArrayV3", {.limits = "the handle is a scalar; 16,777,216 elements at most"});
  kernels.Add("TensorArrayReadV3", Read);
  kernels.Add("TensorArrayWriteV3", Write);
  kernels.Add<Gather>("TensorArrayGatherV3");
  kernels.Add("TensorArrayScatterV3", Scatter);
  kernels.Add<Concat>("TensorArrayConcatV3");
  kernels.Add("TensorArraySplitV3", Split);
  kernels.Add("TensorArraySizeV3", Size);
  kernels.Add("TensorArrayCloseV3", Close);
  kernels.Add<Gradient>("TensorArrayGradV3");
  kernels.Add<Gradient>("TensorArrayGradWithShape");
}

}  // namespace tfmini
