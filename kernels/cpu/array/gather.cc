#include <algorithm>
#include <numeric>

#include "core/mapped.h"
#include "kernels/cpu/array/cell_copy.h"
#include "kernels/cpu/array/indexing.h"
#include "kernels/cpu/array/register.h"

namespace tfmini {
namespace {

template <class Index>
bool CountsUp(const Index* indices, int64_t count) {
  if (indices[count - 1] != count - 1) return false;
  Index differences = 0;
  for (Index i = 0; i < static_cast<Index>(count - 1); ++i) differences |= indices[i] ^ i;
  return differences == 0;
}

// A gather along the first axis by a vector, with none of the set-up that the general one needs. Returns false if
// the general one is better, or has a fault to report.
template <class Index>
bool PickRows(KernelContext& context) {
  constexpr int64_t kMostBytes = 65536;  // Beyond this, threads pay.
  const Tensor& params = context.input(0);
  if (IsMapped(params)) return false;
  const auto* indices = context.input(1).data<Index>();
  const int64_t count = context.input(1).size();
  const int64_t limit = params.dim(0);
  if (count == limit && (count == 0 || CountsUp(indices, count))) {
    context.SetOutput(0, context.TakeInput(0));
    return true;
  }
  Shape shape = params.shape();
  shape[0] = count;
  if (count == 0) {
    context.Allocate(0, shape);
    return true;
  }
  if (count == 1 || params.size() == 0) return false;
  const AnyCell cell{params.dtype(), params.size() / limit * ElementBytes(params)};
  if (count > kMostBytes / cell.bytes) return false;
  char* target = BytesOf(context.Allocate(0, shape));
  int64_t done = 0;
  DispatchCell(cell, [&, source = BytesOf(params), bytes = cell.bytes](auto copy) {
    int64_t i = 0;
    for (; i < count && indices[i] >= 0 && indices[i] < limit; ++i) {
      copy(source + indices[i] * bytes, target + i * bytes);
    }
    done = i;
  });
  return done == count;
}

class GatherV2 : public Kernel {
 public:
  explicit GatherV2(const NodeView& node) : batch_dims_(node.attrs.Int("batch_dims")) {}

  void Run(KernelContext& context) override {
    const int64_t axis = ScalarInt(context.input(2), "the axis");
    if (axis == 0 && batch_dims_ == 0 && context.input(0).rank() > 0 && context.input(1).rank() == 1) {
      const DType type = context.input(1).dtype();
      if (type == DType::kInt32 ? PickRows<int32_t>(context) : type == DType::kInt64 && PickRows<int64_t>(context)) {
        return;
      }
    }
    context.SetOutput(0, Gathered(context.input(0), context.input(1), axis, batch_dims_, context.arena()));
  }

 private:
  int64_t batch_dims_;
};

class GatherNd : public Kernel {
 public:
  explicit GatherNd(const NodeView& node) : policy_(BadIndicesPolicy(node.attrs)) {}

  void Run(KernelContext& context) override {
    context.SetOutput(0, GatheredNd(context.input(0), context.input(1), policy_, context.arena()));
  }

 private:
  BadIndices policy_;
};

void DynamicPartition(KernelContext& context) {
  const Tensor& data = context.input(0);
  const Shape& outer = context.input(1).shape();
  if (data.rank() < outer.rank() || !std::equal(outer.begin(), outer.end(), data.shape().begin())) {
    Fail("the shape of data, {}, must start with that of partitions, {}", data.shape(), outer);
  }
  const int count = context.num_outputs();
  const Tensor partitions = CheckedRows(context.input(1), count, context.arena());
  const int64_t* partition = partitions.data<int64_t>();

  // A counting sort of the rows, after which next[i] is where partition i ends.
  Tensor scratch = context.Scratch(DType::kInt64, {count + partitions.size()});
  int64_t* next = scratch.data<int64_t>();
  int64_t* rows = next + count;
  std::fill_n(next, count, 0);
  for (int64_t i = 0; i < partitions.size(); ++i) ++next[partition[i]];
  std::exclusive_scan(next, next + count, next, int64_t{0});
  for (int64_t i = 0; i < partitions.size(); ++i) rows[next[partition[i]]++] = i;

  const Shape inner = SubShape(data.shape(), outer.rank(), data.rank());
  for (int i = 0; i < count; ++i) {
    const int64_t begin = i == 0 ? 0 : next[i - 1];
    Tensor& output = context.Allocate(i, Concatenated({next[i] - begin}, inner));
    GatherRows(data, {rows + begin, rows + next[i]}, inner.num_elements(), output);
  }
}

}  // namespace

void RegisterGatherKernels(KernelTable& kernels) {
  kernels.Add<GatherV2>("GatherV2");
  kernels.Add<GatherNd>("GatherNd");
  kernels.Add("DynamicPartition", DynamicPartition);
}

}  // namespace tfmini
