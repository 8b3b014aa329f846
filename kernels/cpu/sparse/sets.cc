// Sets that lie along the last axis of dense or sparse tensors.
#include <algorithm>

#include "core/cast.h"
#include "kernels/cpu/sparse/register.h"
#include "kernels/cpu/sparse/sparse_tensor.h"

namespace tfmini {
namespace {

SparseTensor AllEntries(const KernelContext& context, const Tensor& dense) {
  Tensor indices = context.Scratch(DType::kInt64, {dense.size(), dense.rank()});
  Shape index = FilledShape(dense.rank(), 0);
  for (int64_t i = 0; i < dense.size(); ++i, Advance(index, dense.shape())) {
    std::ranges::copy(index, indices.data<int64_t>() + i * dense.rank());
  }
  const Integers dims(dense.shape().begin(), dense.shape().end());
  return {indices, ViewOf(dense, {dense.size()}), Tensor::From({dense.rank()}, dims)};
}

// The entries of one or two tensors, numbered through, as members of the sets that their leading indices name.
class Members {
 public:
  Members(const KernelContext& context, const SparseTensor& a, const SparseTensor* b)
      : a_(a), b_(b), values_(context.Scratch(a.values.dtype(), {a.size() + (b != nullptr ? b->size() : 0)})) {
    if (a.rank() < 2) Fail("sets need a tensor of rank 2 or more, not one of shape {}", a.shape);
    if (b != nullptr && (b->rank() != a.rank() || SubShape(b->shape, 0, a.rank() - 1) != outer_shape())) {
      Fail("shapes {} and {} differ before their last axis", a.shape, b->shape);
    }
    CopyElements(a.values, 0, values_, 0, a.size());
    if (b != nullptr) CopyElements(b->values, 0, values_, a.size(), b->size());
    keys_ = values_.dtype() == DType::kString ? values_ : CastTensor(values_, DType::kInt64, context.arena());
  }

  Shape outer_shape() const { return SubShape(a_.shape, 0, a_.rank() - 1); }
  const Tensor& values() const { return values_; }

  std::span<const int64_t> SetOf(int64_t member) const {
    return (member < a_.size() ? a_.index(member) : b_->index(member - a_.size())).first(a_.rank() - 1);
  }

  // Calls visit(member, is in a, is in b) once for each distinct value of each set, in rising order.
  void ForEachDistinct(FunctionRef<void(int64_t, bool, bool)> visit) const {
    const Integers order =
        StableOrder(values_.size(), [this](int64_t i, int64_t j) { return std::is_lt(Compare(i, j)); });
    for (size_t first = 0, last = 0; first < order.size(); first = last) {
      while (last < order.size() && std::is_eq(Compare(order[first], order[last]))) ++last;
      visit(order[first], order[first] < a_.size(), order[last - 1] >= a_.size());
    }
  }

 private:
  std::strong_ordering Compare(int64_t i, int64_t j) const {
    if (const auto order = CompareIndices(SetOf(i), SetOf(j)); std::is_neq(order)) return order;
    if (keys_.dtype() == DType::kString) return keys_.data<std::string>()[i] <=> keys_.data<std::string>()[j];
    return keys_.data<int64_t>()[i] <=> keys_.data<int64_t>()[j];
  }

  const SparseTensor& a_;
  const SparseTensor* b_;
  Tensor values_;
  Tensor keys_;
};

class SetKernel : public Kernel {
 public:
  explicit SetKernel(const NodeView& node) : validate_(node.attrs.Bool("validate_indices")) {}

 protected:
  SparseTensor ReadSparse(const KernelContext& context, int first) const {
    SparseTensor sparse(context, first);
    sparse.RequireInBounds();
    if (validate_) sparse.RequireOrdered();
    return sparse;
  }

 private:
  bool validate_;
};

class SetSize : public SetKernel {
 public:
  using SetKernel::SetKernel;

  void Run(KernelContext& context) override {
    const SparseTensor sparse = ReadSparse(context, 0);
    const Members members(context, sparse, nullptr);
    Tensor& sizes = context.Allocate(0, members.outer_shape());
    ZeroElements(sizes);
    const Shape strides = Concatenated(RowMajorStrides(sizes.shape()), {0});
    members.ForEachDistinct(
        [&](int64_t member, bool, bool) { ++sizes.data<int32_t>()[sparse.Offset(member, strides)]; });
  }
};

class SetOperation : public SetKernel {
 public:
  explicit SetOperation(const NodeView& node)
      : SetKernel(node), operation_(node.attrs.Choice("set_operation", {"a-b", "b-a", "intersection", "union"})) {}

  void Run(KernelContext& context) override {
    const int inputs = context.num_inputs();
    const SparseTensor a = inputs == 6 ? ReadSparse(context, 0) : AllEntries(context, context.input(0));
    const SparseTensor b = inputs > 2 ? ReadSparse(context, inputs - 3) : AllEntries(context, context.input(1));
    const Members members(context, a, &b);
    Integers picks;
    Integers indices;
    int64_t size = 0;
    int64_t largest = 0;
    members.ForEachDistinct([&](int64_t member, bool in_a, bool in_b) {
      const bool wanted[] = {!in_b, !in_a, in_a && in_b, true};
      if (!wanted[operation_]) return;
      const auto set = members.SetOf(member);
      if (!picks.empty() && std::is_neq(CompareIndices(set, members.SetOf(picks.back())))) size = 0;
      picks.push_back(member);
      indices.insert(indices.end(), set.begin(), set.end());
      indices.push_back(size++);
      largest = std::max(largest, size);
    });
    SetIntegers(context, 0, indices, {std::ssize(picks), a.rank()});
    SetPicked(context, 1, members.values(), picks);
    SetIntegers(context, 2, Concatenated(members.outer_shape(), {largest}));
  }

 private:
  int operation_;
};

}  // namespace

void RegisterSetKernels(KernelTable& kernels) {
  const KernelTraits traits = {.types = TypeSet(kIndexTypes + kNarrowIntTypes) | TypeSet{DType::kString}};
  kernels.Add<SetSize>("SetSize", traits);
  for (const char* op : {"DenseToDenseSetOperation", "DenseToSparseSetOperation", "SparseToSparseSetOperation"}) {
    kernels.Add<SetOperation>(op, traits);
  }
}

}  // namespace tfmini
