#include <algorithm>

#include "core/cast.h"
#include "kernels/cpu/array/cell_copy.h"
#include "kernels/cpu/array/indexing.h"
#include "kernels/cpu/array/register.h"
#include "kernels/cpu/array/shape.h"

namespace tfmini {
namespace {

class ScatterIntoZeros : public Kernel {
 public:
  explicit ScatterIntoZeros(const NodeView& node) : policy_(BadIndicesPolicy(node.attrs)) {}

  void Run(KernelContext& context) override {
    RequireRank(context.input(2), 1, "the shape");
    Tensor& output = context.Allocate(0, ShapeFromTensor(context.input(2), "the shape"));
    ZeroElements(output);
    ScatterNd(Combine::kAdd, context.input(0), context.input(1), policy_, output, context.arena());
  }

 private:
  BadIndices policy_;
};

template <Combine kHow>
class TensorScatter : public Kernel {
 public:
  explicit TensorScatter(const NodeView& node) : policy_(BadIndicesPolicy(node.attrs)) {}

  void Run(KernelContext& context) override {
    Tensor& output = context.SetOutput(0, Writable(context.TakeInput(0), context.arena()));
    ScatterNd(kHow, context.input(1), context.input(2), policy_, output, context.arena());
  }

 private:
  BadIndices policy_;
};

// The indices wrap around.
void UpdateRows(Combine how, KernelContext& context) {
  RequireMinRank(context.input(0), 1, "x");
  RequireRank(context.input(1), 1, "i");
  Tensor& output = context.SetOutput(0, Writable(context.TakeInput(0), context.arena()));
  Shape shape = output.shape();
  const int64_t limit = std::exchange(shape[0], context.input(1).size());
  RequireShape(context.input(2), shape, "v");
  if (output.size() == 0) return;
  Tensor rows = CastTensor(context.input(1), DType::kInt64, context.arena());
  for (int64_t& row : std::span(rows.data<int64_t>(), rows.size())) row = (row % limit + limit) % limit;
  ScatterRows(how, rows, context.input(2), output);
}

template <Combine kHow>
void Inplace(KernelContext& context) {
  UpdateRows(kHow, context);
}

// Rows that no index names are zero.
void DynamicStitch(KernelContext& context) {
  const int count = context.num_inputs() / 2;
  RequireMinRank(context.input(count), context.input(0).rank(), "data 0");
  const Shape inner = SubShape(context.input(count).shape(), context.input(0).rank(), context.input(count).rank());
  int64_t limit = 0;
  for (int i = 0; i < count; ++i) {
    const Tensor& indices = context.input(i);
    const Shape& shape = context.input(count + i).shape();
    if (shape != Concatenated(indices.shape(), inner)) {
      Fail("data {} has shape {}, but its indices have {} and each row has {}", i, shape, indices.shape(), inner);
    }
    for (const int64_t index : std::span(indices.data<int32_t>(), indices.size())) limit = std::max(limit, index + 1);
  }
  Tensor& output = context.Allocate(0, Concatenated({limit}, inner));
  ZeroElements(output);
  for (int i = 0; i < count; ++i) {
    ScatterRows(Combine::kUpdate, CheckedRows(context.input(i), limit, context.arena()), context.input(count + i),
                output);
  }
}

}  // namespace

void RegisterScatterKernels(KernelTable& kernels) {
  using enum Combine;
  kernels.Add<ScatterIntoZeros>("ScatterNd", {.types = CombinableTypes(kAdd)});
  kernels.Add<TensorScatter<kAdd>>("ScatterNdNonAliasingAdd", {.types = CombinableTypes(kAdd)});
  kernels.Add<TensorScatter<kUpdate>>("TensorScatterUpdate");
  kernels.Add<TensorScatter<kAdd>>("TensorScatterAdd", {.types = CombinableTypes(kAdd)});
  kernels.Add<TensorScatter<kSub>>("TensorScatterSub", {.types = CombinableTypes(kSub)});
  kernels.Add<TensorScatter<kMin>>("TensorScatterMin", {.types = CombinableTypes(kMin)});
  kernels.Add<TensorScatter<kMax>>("TensorScatterMax", {.types = CombinableTypes(kMax)});
  constexpr std::string_view kNoAlias = "only the output has the new values; other readers of x see the old ones";
  kernels.Add("InplaceUpdate", Inplace<kUpdate>, {.limits = kNoAlias});
  kernels.Add("InplaceAdd", Inplace<kAdd>, {.types = CombinableTypes(kAdd), .limits = kNoAlias});
  kernels.Add("InplaceSub", Inplace<kSub>, {.types = CombinableTypes(kSub), .limits = kNoAlias});
  kernels.Add("DynamicStitch", DynamicStitch);
  kernels.Add("ParallelDynamicStitch", DynamicStitch);
}

}  // namespace tfmini
