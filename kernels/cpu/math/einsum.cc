// Einsum of one or two operands: diagonals and sums of each, one batched product, and a final arrangement.
#include <algorithm>

#include "core/function_ref.h"
#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/matmul.h"
#include "kernels/cpu/math/reduce.h"
#include "kernels/cpu/math/register.h"

namespace tfmini {
namespace {

// One label for each axis. A letter is its byte; the axes under an ellipsis are -1, -2, ... from the right.
using Labels = Shape;

bool Has(const Labels& labels, int64_t label) { return std::ranges::find(labels, label) != labels.end(); }

// One term of the equation.
struct Subscripts {
  static Subscripts Parse(std::string_view text) {
    Subscripts term;
    for (size_t i = 0; i < text.size(); ++i) {
      if (text[i] != '.') {
        term.letters.push_back(static_cast<unsigned char>(text[i]));
      } else if (term.ellipsis < 0 && text.substr(i, 3) == "...") {
        term.ellipsis = term.letters.rank();
        i += 2;
      } else {
        Fail("the subscripts '{}' have dots that are not one ellipsis", text);
      }
    }
    return term;
  }

  Labels Expanded(int unnamed) const {
    const int split = std::max(ellipsis, 0);
    Labels labels = SubShape(letters, 0, split);
    for (int i = unnamed; i > 0; --i) labels.push_back(-i);
    return Concatenated(labels, SubShape(letters, split, letters.rank()));
  }

  Labels letters;
  int ellipsis = -1;  // How many letters precede it, if there is one.
};

struct Labelled {
  // An axis that the tensor lacks has size 1.
  Shape Sizes(const Labels& wanted) const {
    Shape sizes;
    for (const int64_t label : wanted) {
      sizes.push_back(Has(labels, label) ? tensor.dim(std::ranges::find(labels, label) - labels.begin()) : 1);
    }
    return sizes;
  }

  // A label that repeats walks along a diagonal.
  Shape Strides(const Labels& wanted) const {
    const Shape own = RowMajorStrides(tensor.shape());
    Shape strides = FilledShape(wanted.rank(), 0);
    for (int i = 0; i < wanted.rank(); ++i) {
      for (int axis = 0; axis < labels.rank(); ++axis) strides[i] += labels[axis] == wanted[i] ? own[axis] : 0;
    }
    return strides;
  }

  // Whether the elements lie in this order already.
  bool IsOrderedAs(const Labels& order) const {
    const Shape sizes = Sizes(order);
    const Shape strides = Strides(order);
    const Shape dense = RowMajorStrides(sizes);
    for (int i = 0; i < order.rank(); ++i) {
      if (sizes[i] != 1 && strides[i] != dense[i]) return false;
    }
    return true;
  }

  Tensor InOrder(const Labels& order, Arena* arena) const {
    const Shape sizes = Sizes(order);
    if (IsOrderedAs(order)) return ViewOf(tensor, sizes);
    Tensor copy = AllocateTensor(tensor.dtype(), sizes, arena);
    StridedCopy(sizes, tensor, {0, Strides(order)}, copy, {0, RowMajorStrides(sizes)});
    return copy;
  }

  Tensor tensor;
  Labels labels;
};

// The labels that pass the test, each once.
Labels Distinct(const Labels& labels, FunctionRef<bool(int64_t)> test) {
  Labels chosen;
  for (const int64_t label : labels) {
    if (test(label) && !Has(chosen, label)) chosen.push_back(label);
  }
  return chosen;
}

class Einsum : public Kernel {
 public:
  explicit Einsum(const NodeView& node)
      : equation_(node.attrs.String("equation")), sum_(Reduction::kSum, node.output_types[0]) {
    const std::string_view text = equation_;
    const size_t arrow = text.find("->");
    if (arrow == std::string_view::npos || arrow != text.rfind("->")) Fail("the equation '{}' needs one '->'", text);
    for (size_t start = 0; start <= arrow;) {
      const size_t end = std::min(text.find(',', start), arrow);
      inputs_.push_back(Subscripts::Parse(text.substr(start, end - start)));
      start = end + 1;
    }
    output_ = Subscripts::Parse(text.substr(arrow + 2));
    if (inputs_.size() > 2 || inputs_.size() != node.input_types.size()) {
      Fail("the equation '{}' has {} operands and the node has {}; both must be 1 or both 2", text, inputs_.size(),
           node.input_types.size());
    }
    for (const int64_t label : output_.letters) {
      if (Has(inputs_.front().letters, label) || Has(inputs_.back().letters, label)) continue;
      Fail("the output of '{}' has a label that no input has", text);
    }
  }

  void Run(KernelContext& context) override {
    Arena* arena = context.arena();
    const int last = context.num_inputs() - 1;
    const Labelled a = Operand(context, 0);
    const Labelled b = Operand(context, last);
    CheckSizes(a, b);
    const int unnamed =
        std::max(a.labels.rank() - inputs_[0].letters.rank(), b.labels.rank() - inputs_[last].letters.rank());
    if (unnamed > 0 && output_.ellipsis < 0)
      Fail("the output of '{}' needs an ellipsis for {} axes", equation_, unnamed);
    const Labels output = output_.Expanded(unnamed);
    const Labelled result = last == 0 ? SumOthers(a, output, arena)
                                      : Contract(SumOthers(a, Concatenated(output, b.labels), arena),
                                                 SumOthers(b, Concatenated(output, a.labels), arena), output, arena);
    const Labels distinct = Distinct(output, [](int64_t) { return true; });
    if (distinct == output) {
      context.SetOutput(0, result.InOrder(output, arena));
      return;
    }
    Labelled inflated{context.Allocate(0, result.Sizes(output)), output};
    ZeroElements(inflated.tensor);
    StridedCopy(result.Sizes(distinct), result.tensor, {0, result.Strides(distinct)}, inflated.tensor,
                {0, inflated.Strides(distinct)});
  }

 private:
  Labelled Operand(const KernelContext& context, int i) const {
    const Tensor& x = context.input(i);
    const int unnamed = x.rank() - inputs_[i].letters.rank();
    if (unnamed < 0 || (unnamed > 0 && inputs_[i].ellipsis < 0)) {
      Fail("input {} has shape {}, but '{}' names {} of its axes", i, x.shape(), equation_, inputs_[i].letters.rank());
    }
    return {x, inputs_[i].Expanded(unnamed)};
  }

  void CheckSizes(const Labelled& a, const Labelled& b) const {
    const Labels labels = Concatenated(a.labels, b.labels);
    const Shape sizes = Concatenated(a.tensor.shape(), b.tensor.shape());
    for (int i = 0; i < labels.rank(); ++i) {
      const int64_t first = sizes[std::ranges::find(labels, labels[i]) - labels.begin()];
      if (labels[i] < 0 || sizes[i] == first) continue;
      Fail("one label of '{}' stands for axes of sizes {} and {}", equation_, first, sizes[i]);
    }
  }

  // Sums over the labels that are not `needed`.
  Labelled SumOthers(const Labelled& x, const Labels& needed, Arena* arena) const {
    const Labels kept = Distinct(x.labels, [&](int64_t label) { return Has(needed, label); });
    if (kept == x.labels) return x;
    const Labels all = Distinct(x.labels, [](int64_t) { return true; });
    Shape reduced;
    for (const int64_t label : all) reduced.push_back(Has(kept, label) ? 0 : 1);
    return {sum_.Reduce(x.InOrder(all, arena), reduced, x.Sizes(kept), arena), kept};
  }

  // A batch of [rows, columns] matrices; or of their transposes, where that saves a copy.
  static Tensor Matrices(const Labelled& x, const Labels& batch, const Labels& rows, const Labels& columns,
                         bool& transposed, Arena* arena) {
    transposed = !x.IsOrderedAs(Concatenated(batch, Concatenated(rows, columns))) &&
                 x.IsOrderedAs(Concatenated(batch, Concatenated(columns, rows)));
    const Labels& outer = transposed ? columns : rows;
    const Labels& inner = transposed ? rows : columns;
    return ViewOf(x.InOrder(Concatenated(batch, Concatenated(outer, inner)), arena),
                  Concatenated(x.Sizes(batch), {x.Sizes(outer).num_elements(), x.Sizes(inner).num_elements()}));
  }

  static Labelled Contract(const Labelled& a, const Labelled& b, const Labels& output, Arena* arena) {
    const auto shared = [&](int64_t label) { return Has(a.labels, label) && Has(b.labels, label); };
    const auto own = [&](int64_t label) { return label >= 0 && !shared(label); };
    const Labels batch = Distinct(output, [&](int64_t label) { return !own(label); });
    const Labels summed = Distinct(a.labels, [&](int64_t label) { return !Has(output, label); });
    const Labels rows = Distinct(a.labels, own);
    const Labels columns = Distinct(b.labels, own);
    MatMulSpec spec{.batched = true};
    const Tensor left = Matrices(a, batch, rows, summed, spec.transpose_a, arena);
    const Tensor right = Matrices(b, batch, summed, columns, spec.transpose_b, arena);
    Tensor product = MatrixProduct(spec, left, right, left.dtype(), arena);
    const Shape sizes =
        Concatenated(SubShape(product.shape(), 0, batch.rank()), Concatenated(a.Sizes(rows), b.Sizes(columns)));
    return {ViewOf(std::move(product), sizes), Concatenated(batch, Concatenated(rows, columns))};
  }

  std::string equation_;
  std::vector<Subscripts> inputs_;
  Subscripts output_;
  Reducer sum_;
};

}  // namespace

void RegisterEinsumKernels(KernelTable& kernels) { kernels.Add<Einsum>("Einsum", ElementwiseTraits(kWideNumberTypes)); }

}  // namespace tfmini
