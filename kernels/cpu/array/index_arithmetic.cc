// Ops that compute on shapes, axes and indices.
#include <algorithm>

#include "kernels/cpu/array/indexing.h"
#include "kernels/cpu/array/register.h"
#include "kernels/cpu/array/shape.h"

namespace tfmini {
namespace {

Shape ShapeInput(const KernelContext& context, int i) {
  RequireRank(context.input(i), 1, "each shape");
  return ShapeFromTensor(context.input(i), "each shape");
}

void BroadcastArgs(KernelContext& context) {
  SetIntsOutput(context, 0, BroadcastShapes(ShapeInput(context, 0), ShapeInput(context, 1)));
}

void BroadcastGradientArgs(KernelContext& context) {
  const Shape shapes[] = {ShapeInput(context, 0), ShapeInput(context, 1)};
  const int rank = BroadcastShapes(shapes[0], shapes[1]).rank();
  const bool equal = shapes[0] == shapes[1];
  for (int i = 0; i < 2; ++i) {
    const int added = rank - shapes[i].rank();
    Shape reduced;
    for (int axis = 0; axis < rank && !equal; ++axis) {
      if (axis < added || shapes[i][axis - added] == 1) reduced.push_back(axis);
    }
    SetIntsOutput(context, i, reduced);
  }
}

void InvertPermutation(KernelContext& context) {
  RequireRank(context.input(0), 1, "the permutation");
  const int64_t count = context.input(0).size();
  const Tensor rows = CheckedRows(context.input(0), count, context.arena());
  const int64_t* row = rows.data<int64_t>();
  Tensor& output = context.Allocate(0, {count});
  Dispatch(kIndexTypes, output.dtype(), [&]<class T>() {
    T* inverse = output.data<T>();
    std::fill_n(inverse, count, -1);
    for (int64_t i = 0; i < count; ++i) {
      if (std::exchange(inverse[row[i]], static_cast<T>(i)) != -1) Fail("the permutation holds {} twice", row[i]);
    }
  });
}

void UnravelIndex(KernelContext& context) {
  const Tensor& indices = context.input(0);
  if (indices.rank() > 1 || indices.size() == 0) {
    Fail("indices must be a scalar or a vector that is not empty, but have shape {}", indices.shape());
  }
  const Shape dims = ShapeInput(context, 1);
  const Tensor rows = CheckedRows(indices, dims.num_elements(), context.arena());
  Tensor& output = context.Allocate(0, Concatenated({dims.rank()}, indices.shape()));
  for (int64_t i = 0; i < rows.size(); ++i) {
    int64_t rest = rows.data<int64_t>()[i];
    for (int axis = dims.rank() - 1; axis >= 0; --axis) {
      SetIntAt(output, axis * rows.size() + i, rest % dims[axis]);
      rest /= dims[axis];
    }
  }
}

// For each letter of `letters`, its position in `format`.
Shape Positions(std::string_view letters, std::string_view format) {
  Shape positions;
  for (const char letter : letters) positions.push_back(static_cast<int64_t>(format.find(letter)));
  return positions;
}

class DataFormatKernel : public Kernel {
 public:
  explicit DataFormatKernel(const NodeView& node)
      : from_(node.attrs.String("src_format")), to_(node.attrs.String("dst_format")) {
    const auto occurs_once = [&](char letter) { return std::ranges::count(to_, letter) == 1; };
    if (from_.size() < 4 || from_.size() > 5 || !std::ranges::is_permutation(from_, to_) ||
        !std::ranges::all_of(from_, occurs_once)) {
      Fail("src_format '{}' and dst_format '{}' must order the same 4 or 5 letters", from_, to_);
    }
  }

 protected:
  std::string from_;
  std::string to_;
};

class DataFormatDimMap : public DataFormatKernel {
 public:
  using DataFormatKernel::DataFormatKernel;

  void Run(KernelContext& context) override {
    const Tensor& axes = context.input(0);
    const Shape mapped = Positions(from_, to_);
    Tensor& output = context.Allocate(0, axes.shape());
    for (int64_t i = 0; i < axes.size(); ++i) SetIntAt(output, i, mapped[NormalizeAxis(IntAt(axes, i), mapped.rank())]);
  }
};

class DataFormatVecPermute : public DataFormatKernel {
 public:
  using DataFormatKernel::DataFormatKernel;

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const int64_t count = input.rank() == 1 || (input.rank() == 2 && input.dim(1) == 2) ? input.dim(0) : -1;
    std::string from = from_;
    std::string to = to_;
    if (count + 2 == std::ssize(from)) {
      const auto is_not_spatial = [](char letter) { return letter != 'H' && letter != 'W' && letter != 'D'; };
      std::erase_if(from, is_not_spatial);
      std::erase_if(to, is_not_spatial);
    }
    if (count != std::ssize(from)) Fail("shape {} does not fit the format '{}'", input.shape(), from_);
    const Shape rows = Positions(to, from);
    GatherRows(input, {rows.begin(), rows.end()}, input.rank(), context.Allocate(0, input.shape()));
  }
};

}  // namespace

void RegisterIndexArithmeticKernels(KernelTable& kernels) {
  kernels.Add("BroadcastArgs", BroadcastArgs, {.types = kIndexTypes});
  kernels.Add("BroadcastGradientArgs", BroadcastGradientArgs, {.types = kIndexTypes});
  kernels.Add("InvertPermutation", InvertPermutation, {.types = kIndexTypes});
  kernels.Add("UnravelIndex", UnravelIndex, {.types = kIndexTypes, .type_attr = "Tidx"});
  kernels.Add<DataFormatDimMap>("DataFormatDimMap", {.types = kIndexTypes});
  kernels.Add<DataFormatVecPermute>("DataFormatVecPermute", {.types = kIndexTypes});
}

}  // namespace tfmini
