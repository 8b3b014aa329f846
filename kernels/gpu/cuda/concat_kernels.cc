// Ops that join tensors along an axis, and those that take them apart.
#include <algorithm>
#include <vector>

#include "kernels/gpu/cuda/movement.h"
#include "kernels/gpu/cuda/planned_kernel.h"
#include "kernels/gpu/cuda/register.h"
#include "registry/ops/array_spec.h"
#include "registry/ops/ids.h"

namespace tfmini::gpu {
namespace {

class ColumnKernel : public PlannedKernel {
 protected:
  // All tensors are read as matrices of `rows` rows. Those of the parts, end to end, make up those of the whole.
  void CopyParts(const KernelContext& context, bool join, const Tensor& whole, int64_t rows, int count,
                 FunctionRef<const Tensor&(int)> part_at) const {
    ColumnRanges columns{
        const_cast<void*>(whole.raw_data()), whole.byte_size() / rows, static_cast<uint32_t>(rows), 0, {}};
    size_t offset = 0;
    for (int i = 0; i < count; ++i) {
      const Tensor& part = part_at(i);
      const size_t width = part.byte_size() / rows;
      if (width == 0) continue;
      columns.ranges[columns.count++] = {const_cast<void*>(part.raw_data()), offset, width};
      offset += width;
      if (columns.count == ColumnRanges::kMost || offset == columns.whole_width) {
        Launched(LaunchColumnCopy(StreamOf(context), join, columns));
        columns.count = 0;
      }
    }
  }

  int axis_ = 0;
};

class Join : public ColumnKernel {
 protected:
  int count_ = 0;

 private:
  void Launch(KernelContext& context) override {
    const int64_t size = shape_.num_elements();
    for (int i = 0; i < count_; ++i) {
      if (context.input(i).size() != size) continue;
      context.SetOutput(0, ViewOf(context.TakeInput(i), shape_));
      return;
    }
    CopyParts(context, true, context.Allocate(0, shape_), DimProduct(shape_, 0, axis_), count_,
              [&](int i) -> const Tensor& { return context.input(i); });
  }
};

class Concat : public Join {
 public:
  explicit Concat(const NodeView& /*node*/) {}

 private:
  bool Plan(const KernelContext& context) override {
    count_ = context.num_inputs() - 1;
    const auto shape_of = [&](int i) -> const Shape& { return context.input(i).shape(); };
    const ConcatSpec spec = ResolveConcat(count_, shape_of, context.input(count_));
    axis_ = spec.axis;
    shape_ = spec.shape;
    return true;
  }
};

class Pack : public Join {
 public:
  explicit Pack(const NodeView& node) : given_axis_(node.attrs.Int("axis")) {}

 private:
  bool Plan(const KernelContext& context) override {
    count_ = context.num_inputs();
    const auto differs = [&](const KernelContext::Input& x) { return x.tensor->shape() != context.input(0).shape(); };
    if (count_ == 0 || std::ranges::any_of(context.inputs(), differs)) return false;
    axis_ = NormalizeAxis(given_axis_, context.input(0).rank() + 1);
    shape_ = WithAxisInserted(context.input(0).shape(), axis_, count_);
    return true;
  }

  int64_t given_axis_;
};

// Split, SplitV and Unpack.
class Split : public ColumnKernel {
 public:
  explicit Split(const NodeView& node) : value_input_(node.op == op::kSplit ? 1 : 0) {
    if (node.op == op::kUnpack) dropped_axis_ = node.attrs.Int("axis");
  }

 private:
  bool Plan(const KernelContext& context) override {
    const Shape& whole = context.input(value_input_).shape();
    const int count = context.num_outputs();
    const int64_t axis =
        dropped_axis_ ? *dropped_axis_ : ScalarInt(context.input(value_input_ == 1 ? 0 : 2), "the axis");
    axis_ = NormalizeAxis(axis, whole.rank());
    const int64_t dim = whole[axis_];
    if (count == 0 || (dropped_axis_ && dim != count)) return false;
    sizes_.assign(count, dim / count);
    const bool has_sizes = context.num_inputs() == 3;
    if (has_sizes ? !ReadSizes(context.input(1), dim) : dim % count != 0) return false;
    shape_ = PartShape(whole, 0);
    return true;
  }

  bool ReadSizes(const Tensor& given, int64_t rest) {
    if (given.shape() != Shape{std::ssize(sizes_)}) return false;
    int64_t* unknown = nullptr;
    for (int64_t i = 0; i < given.size(); ++i) {
      sizes_[i] = IntAt(given, i);
      if (sizes_[i] == -1 && unknown == nullptr) {
        unknown = &sizes_[i];
        continue;
      }
      if (sizes_[i] < 0 || sizes_[i] > rest) return false;
      rest -= sizes_[i];
    }
    if (unknown != nullptr) *unknown = rest;
    return unknown != nullptr || rest == 0;
  }

  Shape PartShape(Shape whole, int i) const {
    whole[axis_] = sizes_[i];
    return dropped_axis_ ? WithAxisRemoved(whole, axis_) : whole;
  }

  void Launch(KernelContext& context) override {
    const Tensor& x = context.input(value_input_);
    const int64_t rows = DimProduct(x.shape(), 0, axis_);
    int64_t offset = 0;
    bool copies = false;
    for (int i = 0; i < context.num_outputs(); ++i) {
      const Shape shape = PartShape(x.shape(), i);
      const int64_t size = shape.num_elements();
      if (size > 0 && (rows == 1 || size == x.size())) {
        context.SetOutput(i, ViewOf(x, shape, offset));
      } else {
        copies |= context.Allocate(i, shape).size() > 0;
      }
      offset += size;
    }
    if (!copies) return;
    CopyParts(context, false, x, rows, context.num_outputs(),
              [&](int i) -> const Tensor& { return context.output(i); });
  }

  int value_input_;
  std::optional<int64_t> dropped_axis_;
  std::vector<int64_t> sizes_;
};

}  // namespace

void RegisterConcatKernels(KernelTable& kernels) {
  KernelTraits concat = Traits("cuda", kPlainElements);
  concat.host_last_input = true;
  kernels.Add<Concat>("ConcatV2", concat);
  kernels.Add<Pack>("Pack", Traits("cuda", kPlainElements));
  kernels.Add<Split>("Unpack", Traits("cuda", kPlainElements));
  kernels.Add<Split>("Split", Traits("cuda", kPlainElements, 0b1));
  kernels.Add<Split>("SplitV", Traits("cuda", kPlainElements, 0b110));
}

}  // namespace tfmini::gpu
