// Einsum of one or two operands: diagonals and sums of each, one batched product, and a final arrangement.

#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/matmul.h"
#include "kernels/cpu/math/reduce.h"
#include "kernels/cpu/math/register.h"
#include "registry/ops/einsum_spec.h"

namespace tfmini {
namespace {

Tensor InOrder(const Labelled& x, const Labels& order, Arena* arena) {
  const Shape sizes = x.Sizes(order);
  if (x.IsOrderedAs(order)) return ViewOf(x.tensor, sizes);
  Tensor copy = AllocateTensor(x.tensor.dtype(), sizes, arena);
  StridedCopy(sizes, x.tensor, {0, x.Strides(order)}, copy, {0, RowMajorStrides(sizes)});
  return copy;
}

class Einsum : public Kernel {
 public:
  explicit Einsum(const NodeView& node) : spec_(node), sum_(Reduction::kSum, node.output_types[0]) {}

  void Run(KernelContext& context) override {
    Arena* arena = context.arena();
    const int last = context.num_inputs() - 1;
    const auto [a, b, output] = spec_.Resolve(context);
    const Labelled result = last == 0 ? SumOthers(a, output, arena)
                                      : Contract(SumOthers(a, Concatenated(output, b.labels), arena),
                                                 SumOthers(b, Concatenated(output, a.labels), arena), output, arena);
    const Labels distinct = DistinctLabels(output, [](int64_t) { return true; });
    if (distinct == output) {
      context.SetOutput(0, InOrder(result, output, arena));
      return;
    }
    Labelled inflated{context.Allocate(0, result.Sizes(output)), output};
    ZeroElements(inflated.tensor);
    StridedCopy(result.Sizes(distinct), result.tensor, {0, result.Strides(distinct)}, inflated.tensor,
                {0, inflated.Strides(distinct)});
  }

 private:
  // Sums over the labels that are not `needed`.
  Labelled SumOthers(const Labelled& x, const Labels& needed, Arena* arena) const {
    const Labels kept = DistinctLabels(x.labels, [&](int64_t label) { return HasLabel(needed, label); });
    if (kept == x.labels) return x;
    const Labels all = DistinctLabels(x.labels, [](int64_t) { return true; });
    Shape reduced;
    for (const int64_t label : all) reduced.push_back(HasLabel(kept, label) ? 0 : 1);
    return {sum_.Reduce(InOrder(x, all, arena), reduced, x.Sizes(kept), arena), kept};
  }

  // A batch of [rows, columns] matrices; or of their transposes, where that saves a copy.
  static Tensor Matrices(const Labelled& x, const Labels& batch, const Labels& rows, const Labels& columns,
                         bool& transposed, Arena* arena) {
    transposed = !x.IsOrderedAs(Concatenated(batch, Concatenated(rows, columns))) &&
                 x.IsOrderedAs(Concatenated(batch, Concatenated(columns, rows)));
    const Labels& outer = transposed ? columns : rows;
    const Labels& inner = transposed ? rows : columns;
    return ViewOf(InOrder(x, Concatenated(batch, Concatenated(outer, inner)), arena),
                  Concatenated(x.Sizes(batch), {x.Sizes(outer).num_elements(), x.Sizes(inner).num_elements()}));
  }

  static Labelled Contract(const Labelled& a, const Labelled& b, const Labels& output, Arena* arena) {
    const auto shared = [&](int64_t label) { return HasLabel(a.labels, label) && HasLabel(b.labels, label); };
    const auto own = [&](int64_t label) { return label >= 0 && !shared(label); };
    const Labels batch = DistinctLabels(output, [&](int64_t label) { return !own(label); });
    const Labels summed = DistinctLabels(a.labels, [&](int64_t label) { return !HasLabel(output, label); });
    const Labels rows = DistinctLabels(a.labels, own);
    const Labels columns = DistinctLabels(b.labels, own);
    MatMulSpec spec{.batched = true};
    const Tensor left = Matrices(a, batch, rows, summed, spec.transpose_a, arena);
    const Tensor right = Matrices(b, batch, summed, columns, spec.transpose_b, arena);
    Tensor product = MatrixProduct(spec, left, right, left.dtype(), arena);
    const Shape sizes =
        Concatenated(SubShape(product.shape(), 0, batch.rank()), Concatenated(a.Sizes(rows), b.Sizes(columns)));
    return {ViewOf(std::move(product), sizes), Concatenated(batch, Concatenated(rows, columns))};
  }

  EinsumSpec spec_;
  Reducer sum_;
};

}  // namespace

void RegisterEinsumKernels(KernelTable& kernels) { kernels.Add<Einsum>("Einsum", ElementwiseTraits(kWideNumberTypes)); }

}  // namespace tfmini
