// Sparse tensors packed as triples of strings or of variants, which is how they pass through tf.map_fn.
#include <algorithm>
#include <optional>

#include "kernels/cpu/sparse/register.h"
#include "kernels/cpu/sparse/sparse_tensor.h"
#include "registry/dispatch/kernel_choice.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

struct PackedTensor : Object {
  static constexpr std::string_view kKind = "a part of a sparse tensor";
  std::string_view kind() const override { return kKind; }
  Handle Clone() const override { return std::make_shared<PackedTensor>(*this); }

  Tensor value;  // Never in an arena.
};

// Turns tensors of one type into scalars of type `packed`, and back.
class Packer {
 public:
  Packer(const NodeView& node, DType dtype, DType packed) : dtype_(dtype) {
    if (packed != DType::kString) return;
    write_.emplace(NestedKernel(node, op::kSerializeTensor, {{"T", Attr::Type(dtype)}}, {dtype}, {packed}));
    read_.emplace(NestedKernel(node, op::kParseTensor, {{"out_type", Attr::Type(dtype)}}, {packed}, {dtype}));
  }

  Tensor Pack(const KernelContext& context, const Tensor& value) {
    if (write_) return write_->RunNested(context, {value})[0];
    auto packed = std::make_shared<PackedTensor>();
    packed->value = Persist(value);
    return MakeHandle(DType::kVariant, packed);
  }

  // Element `index` of input 0.
  Tensor Unpack(const KernelContext& context, int64_t index) {
    const Tensor packed = ViewOf(context.input(0), {}, index);
    Tensor value = read_ ? read_->RunNested(context, {packed})[0] : ObjectOf<PackedTensor>(packed).value;
    if (value.dtype() != dtype_) Fail("element {} holds {}, but the graph expects {}", index, value.dtype(), dtype_);
    return value;
  }

 private:
  DType dtype_;
  std::optional<KernelChoice> write_;
  std::optional<KernelChoice> read_;
};

// SerializeManySparse packs each row by itself.
class SerializeSparse : public Kernel {
 public:
  explicit SerializeSparse(const NodeView& node)
      : by_row_(node.op == op::kSerializeManySparse),
        integers_(node, DType::kInt64, node.output_types[0]),
        values_(node, node.input_types[1], node.output_types[0]) {}

  void Run(KernelContext& context) override {
    const SparseTensor x(context, 0);
    if (!by_row_) {
      context.Allocate(0, {3});
      return Store(context, 0, x.indices, x.values, context.input(2));
    }
    if (x.rank() < 2) Fail("the dense shape {} needs a rank of at least 2", x.shape);
    x.RequireInBounds();
    x.RequireOrdered();
    context.Allocate(0, {x.shape[0], 3});
    const int64_t rank = x.rank() - 1;
    for (int64_t row = 0, first = 0, last = 0; row < x.shape[0]; ++row, first = last) {
      while (last < x.size() && x.index(last)[0] == row) ++last;
      Tensor indices = context.Scratch(DType::kInt64, {last - first, rank});
      for (int64_t i = first; i < last; ++i)
        CopyElements(x.indices, i * x.rank() + 1, indices, (i - first) * rank, rank);
      Store(context, row, indices, ViewOf(x.values, {last - first}, first), ViewOf(context.input(2), {rank}, 1));
    }
  }

 private:
  void Store(KernelContext& context, int64_t row, const Tensor& indices, const Tensor& values, const Tensor& shape) {
    CopyElements(integers_.Pack(context, indices), 0, context.output(0), 3 * row, 1);
    CopyElements(values_.Pack(context, values), 0, context.output(0), 3 * row + 1, 1);
    CopyElements(integers_.Pack(context, shape), 0, context.output(0), 3 * row + 2, 1);
  }

  bool by_row_;
  Packer integers_;
  Packer values_;
};

// The input's leading axes become those of the result, whose others hold the largest of the parts.
class DeserializeSparse : public Kernel {
 public:
  explicit DeserializeSparse(const NodeView& node)
      : integers_(node, DType::kInt64, node.input_types[0]), values_(node, node.output_types[1], node.input_types[0]) {}

  void Run(KernelContext& context) override {
    const Tensor& packed = context.input(0);
    if (packed.rank() == 0 || packed.dim(packed.rank() - 1) != 3 || packed.size() == 0) {
      Fail("the input has shape {}, but must hold at least one triple along its last axis", packed.shape());
    }
    std::vector<SparseTensor> parts;
    for (int64_t i = 0; i < packed.size(); i += 3) {
      parts.emplace_back(integers_.Unpack(context, i), values_.Unpack(context, i + 1),
                         integers_.Unpack(context, i + 2));
    }
    Shape inner = parts[0].shape;
    int64_t count = 0;
    for (const SparseTensor& part : parts) {
      if (part.rank() != inner.rank()) Fail("the dense shapes {} and {} differ in rank", parts[0].shape, part.shape);
      for (int axis = 0; axis < inner.rank(); ++axis) inner[axis] = std::max(inner[axis], part.shape[axis]);
      count += part.size();
    }
    const Shape outer = SubShape(packed.shape(), 0, packed.rank() - 1);
    Tensor& values = context.Allocate(1, {count});
    Integers indices;
    Integers position(outer.rank());
    int64_t filled = 0;
    for (const SparseTensor& part : parts) {
      for (int64_t entry = 0; entry < part.size(); ++entry) {
        indices.insert(indices.end(), position.begin(), position.end());
        indices.insert(indices.end(), part.index(entry).begin(), part.index(entry).end());
      }
      CopyElements(part.values, 0, values, std::exchange(filled, filled + part.size()), part.size());
      Advance(position, outer);
    }
    const Shape shape = Concatenated(outer, inner);
    SetIntegers(context, 0, indices, {count, shape.rank()});
    SetIntegers(context, 2, shape);
  }

 private:
  Packer integers_;
  Packer values_;
};

}  // namespace

void RegisterSparseSerializationKernels(KernelTable& kernels) {
  for (const char* op : {"SerializeSparse", "SerializeManySparse"}) kernels.Add<SerializeSparse>(op);
  for (const char* op : {"DeserializeSparse", "DeserializeManySparse"}) kernels.Add<DeserializeSparse>(op);
}

}  // namespace tfmini
