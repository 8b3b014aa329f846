// Ragged tensors packed into variants, which is how they pass through TensorLists and tf.map_fn.
#include "kernels/cpu/sparse/register.h"
#include "kernels/cpu/sparse/rows.h"

namespace tfmini {
namespace {

struct PackedRagged : Object {
  static constexpr std::string_view kKind = "a ragged tensor";
  std::string_view kind() const override { return kKind; }
  Handle Clone() const override { return std::make_shared<PackedRagged>(*this); }

  int64_t rows() const { return nested.empty() ? values.dim(0) : std::ssize(nested[0]) - 1; }

  std::vector<Integers> nested;
  Tensor values;  // Never in an arena.
};

// The row has one level less.
Handle RowOf(const PackedRagged& whole, int64_t row) {
  auto part = std::make_shared<PackedRagged>();
  int64_t first = whole.nested[0][row];
  int64_t last = whole.nested[0][row + 1];
  for (const Integers& splits : std::span(whole.nested).subspan(1)) {
    Integers& own = part->nested.emplace_back(splits.begin() + first, splits.begin() + last + 1);
    first = own.front();
    last = own.back();
    for (int64_t& bound : own) bound -= first;
  }
  Shape shape = whole.values.shape();
  shape[0] = last - first;
  part->values = ViewOf(whole.values, shape, first * DimProduct(shape, 1, shape.rank()));
  return part;
}

class RaggedTensorToVariant : public Kernel {
 public:
  explicit RaggedTensorToVariant(const NodeView& node) : batched_(node.attrs.Bool("batched_input")) {}

  void Run(KernelContext& context) override {
    const int levels = context.num_inputs() - 1;
    auto whole = std::make_shared<PackedRagged>();
    whole->values = Persist(context.input(levels));
    if (levels > 0) whole->nested = NestedRowSplits(context, 0, levels, whole->values);
    if (!batched_) {
      context.SetOutput(0, MakeHandle(DType::kVariant, whole));
      return;
    }
    RequireMinRank(whole->values, levels > 0 ? 1 : 2, "the values of a batch");
    const std::span<Handle> rows = Handles(context.Allocate(0, {whole->rows()}));
    if (levels == 0) MakeRagged(*whole);
    for (int64_t row = 0; row < std::ssize(rows); ++row) rows[row] = RowOf(*whole, row);
  }

 private:
  static void MakeRagged(PackedRagged& dense) {
    const Shape shape = dense.values.shape();
    Integers& splits = dense.nested.emplace_back();
    for (int64_t row = 0; row <= shape[0]; ++row) splits.push_back(row * shape[1]);
    dense.values = ViewOf(dense.values, Concatenated({splits.back()}, SubShape(shape, 2, shape.rank())));
  }

  bool batched_;
};

class RaggedTensorFromVariant : public Kernel {
 public:
  explicit RaggedTensorFromVariant(const NodeView& node) : part_levels_(node.attrs.Int("input_ragged_rank")) {}

  void Run(KernelContext& context) override {
    const Tensor& packed = context.input(0);
    const int levels = context.num_outputs() - 1;
    const int64_t part_levels = part_levels_ >= 0 ? part_levels_ : std::max(levels - packed.rank(), 0);
    const bool stacks_dense = levels == 0 && part_levels == 0 && packed.rank() == 1;
    if (part_levels != levels - packed.rank() && !stacks_dense) {
      Fail("variants of shape {} and ragged rank {} do not give ragged rank {}", packed.shape(), part_levels, levels);
    }
    Parts parts;
    for (int64_t i = 0; i < packed.size(); ++i) {
      const PackedRagged& part = ObjectOf<PackedRagged>(ViewOf(packed, {}, i));
      if (std::ssize(part.nested) != part_levels || part.values.dtype() != context.output_type(levels)) {
        Fail("variant {} holds {} of ragged rank {}, not {} of ragged rank {}", i, part.values.dtype(),
             part.nested.size(), context.output_type(levels), part_levels);
      }
      if (packed.rank() > 0 && !stacks_dense) RequireMinRank(part.values, 1, "the values of each variant");
      parts.push_back(&part);
    }
    if (packed.rank() == 0) {
      for (int level = 0; level < levels; ++level) SetIntegers(context, level, parts[0]->nested[level]);
      context.SetOutput(levels, parts[0]->values);
      return;
    }
    if (!stacks_dense) SetSplits(context, parts);
    SetValues(context, parts, stacks_dense);
  }

 private:
  using Parts = std::vector<const PackedRagged*>;

  static void SetSplits(KernelContext& context, const Parts& parts) {
    const Shape& shape = context.input(0).shape();
    for (int level = 0; level < context.num_outputs() - 1; ++level) {
      Integers splits = {0};
      if (level < shape.rank() - 1) {
        const int64_t rows = DimProduct(shape, 0, level + 1);
        CheckedByteSize(DType::kInt64, {rows});
        for (int64_t row = 1; row <= rows; ++row) splits.push_back(row * shape[level + 1]);
      }
      for (size_t i = 0; level >= shape.rank() - 1 && i < parts.size(); ++i) {
        const Integers own =
            level < shape.rank() ? Integers{0, parts[i]->rows()} : parts[i]->nested[level - shape.rank()];
        const int64_t base = splits.back();
        for (const int64_t bound : std::span(own).subspan(1)) splits.push_back(CheckedAdd(base, bound));
      }
      SetIntegers(context, level, splits);
    }
  }

  // Joins the values along their first axis, or along a new one.
  static void SetValues(KernelContext& context, const Parts& parts, bool new_axis) {
    Shape inner;
    int64_t rows = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      const Tensor& values = parts[i]->values;
      const Shape own = SubShape(values.shape(), new_axis ? 0 : 1, values.rank());
      if (i == 0) inner = own;
      if (own != inner) Fail("cannot stack values of shapes {} and {}", parts[0]->values.shape(), values.shape());
      rows = CheckedAdd(rows, new_axis ? 1 : values.dim(0));
    }
    Tensor& out = context.Allocate(context.num_outputs() - 1, Concatenated({rows}, inner));
    int64_t done = 0;
    for (const PackedRagged* part : parts) {
      CopyElements(part->values, 0, out, done, part->values.size());
      done += part->values.size();
    }
  }

  int64_t part_levels_;
};

}  // namespace

void RegisterRaggedVariantKernels(KernelTable& kernels) {
  kernels.Add<RaggedTensorToVariant>("RaggedTensorToVariant");
  kernels.Add<RaggedTensorFromVariant>("RaggedTensorFromVariant");
}

}  // namespace tfmini
