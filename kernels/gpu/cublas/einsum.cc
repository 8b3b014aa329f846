// Einsum as one batched product. An operand that is no batch of matrices, or of their transposes, is copied into one.
#include "kernels/gpu/cublas/gemm.h"
#include "registry/ops/einsum_spec.h"

namespace tfmini::gpu {
namespace {

class Einsum : public Kernel {
 public:
  explicit Einsum(const NodeView& node) : spec_(node) {}

  const char* Prepare(const KernelContext& context) override {
    const auto [a, b, output] = spec_.Resolve(context);
    if (a.tensor.size() == 0 || b.tensor.size() == 0) return "an operand is empty";
    if (DistinctLabels(output, [](int64_t) { return true; }) != output) return "the result is a diagonal";
    all_ = DistinctLabels(Concatenated(a.labels, b.labels), [](int64_t) { return true; });
    if (!CanBroadcast(a.Sizes(all_), b.Sizes(all_))) return "the operands do not broadcast";
    sizes_ = BroadcastShapes(a.Sizes(all_), b.Sizes(all_));
    const Labels second = context.num_inputs() == 2 ? b.labels : Labels();
    const Labels& first = a.labels;
    const Labels& kept = output;
    batch_ = DistinctLabels(kept, [&](int64_t label) { return HasLabel(first, label) && HasLabel(second, label); });
    rows_ = DistinctLabels(kept, [&](int64_t label) { return !HasLabel(second, label); });
    columns_ = DistinctLabels(kept, [&](int64_t label) { return !HasLabel(first, label); });
    summed_ = DistinctLabels(all_, [&](int64_t label) { return !HasLabel(kept, label); });
    const auto fits = [this](const Labels& x, const Labels& y) { return FitsInt(SizesOf(Joined(x, y))); };
    return fits(rows_, summed_) && fits(summed_, columns_) && fits(rows_, columns_)
               ? nullptr
               : "a tensor is too large for cuBLAS";
  }

  void Run(KernelContext& context) override {
    auto [a, b, output] = spec_.Resolve(context);
    if (context.num_inputs() == 1 && summed_.rank() == 0) {
      context.SetOutput(0, InOrder(context, a, output));
      return;
    }
    if (context.num_inputs() == 1) b = {OnDevice(Tensor::Scalar(1).As(a.tensor.dtype()), *context.stream()), {}};
    GemmSizes sizes = {SizesOf(rows_).num_elements(), SizesOf(columns_).num_elements(),
                       SizesOf(summed_).num_elements()};
    const Tensor left = Matrices(context, a, rows_, summed_, sizes.transpose_a);
    const Tensor right = Matrices(context, b, summed_, columns_, sizes.transpose_b);
    const Labels order = Joined(rows_, columns_);
    Tensor product = context.Scratch(left.dtype(), SizesOf(order));
    Gemm(context, sizes, left, right, product);
    context.SetOutput(0, InOrder(context, {product, order}, output));
  }

 private:
  Labels Joined(const Labels& rows, const Labels& columns) const {
    return Concatenated(batch_, Concatenated(rows, columns));
  }

  Shape SizesOf(const Labels& labels) const {
    Shape sizes;
    for (const int64_t label : labels) sizes.push_back(sizes_.begin()[std::ranges::find(all_, label) - all_.begin()]);
    return sizes;
  }

  bool LiesAs(const Labelled& x, const Labels& order) const {
    return x.Sizes(order) == SizesOf(order) && x.IsOrderedAs(order);
  }

  // It repeats `x` along the labels that that lacks, or has once.
  Tensor InOrder(const KernelContext& context, const Labelled& x, const Labels& order) const {
    const Shape sizes = SizesOf(order);
    if (LiesAs(x, order)) return ViewOf(x.tensor, sizes);
    const Shape own = x.Sizes(order);
    Shape strides = x.Strides(order);
    for (int axis = 0; axis < order.rank(); ++axis) strides[axis] *= own[axis] == 1 ? 0 : 1;
    Tensor copy = context.Scratch(x.tensor.dtype(), sizes);
    CopyBox(context, sizes, x.tensor, {0, strides}, copy, {0, RowMajorStrides(sizes)});
    return copy;
  }

  Tensor Matrices(const KernelContext& context, const Labelled& x, const Labels& rows, const Labels& columns,
                  bool& transposed) const {
    transposed = !LiesAs(x, Joined(rows, columns)) && LiesAs(x, Joined(columns, rows));
    return InOrder(context, x, Joined(transposed ? columns : rows, transposed ? rows : columns));
  }

  EinsumSpec spec_;

  // For the last inputs.
  Labels all_;
  Shape sizes_;  // For each of those.
  Labels batch_;
  Labels rows_;
  Labels columns_;
  Labels summed_;
};

}  // namespace

void RegisterEinsumKernel(KernelTable& kernels) {
  kernels.Add<Einsum>("Einsum", Traits("cublas einsum", kLibraryTypes));
}

}  // namespace tfmini::gpu
