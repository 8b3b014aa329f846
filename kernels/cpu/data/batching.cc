// The stages that join a dataset's elements into batches, and take those apart.
#include <algorithm>

#include "core/budget.h"
#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/data/dataset.h"
#include "kernels/cpu/data/register.h"

namespace tfmini {
namespace {

// Makes one component of a batch.
using Joiner = std::function<Tensor(const std::vector<Element>& elements, size_t component)>;

Tensor Stacked(const std::vector<Element>& elements, size_t component) {
  const Tensor& first = elements[0][component];
  Tensor batch = AllocateTensor(first.dtype(), Concatenated({std::ssize(elements)}, first.shape()));
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    const Tensor& value = elements[i][component];
    if (value.shape() != first.shape()) {
      Fail("component {} has shape {} in one element and {} in another, so they make no batch", component,
           first.shape(), value.shape());
    }
    CopyElements(value, 0, batch, i * first.size(), first.size());
  }
  return batch;
}

// A negative size in `wanted` stands for the largest in the batch.
Tensor Padded(const std::vector<Element>& elements, size_t component, const Shape& wanted, const Tensor& padding) {
  Shape shape = wanted;
  for (const Element& element : elements) {
    const Tensor& value = element[component];
    bool fits = value.rank() == wanted.rank() && value.dtype() == padding.dtype();
    for (int axis = 0; fits && axis < wanted.rank(); ++axis) {
      fits = wanted[axis] < 0 || value.dim(axis) <= wanted[axis];
      shape[axis] = std::max(shape[axis], value.dim(axis));
    }
    if (!fits)
      Fail("component {} is {} {}, which cannot be padded to {} {}", component, value.dtype(), value.shape(),
           padding.dtype(), wanted);
  }
  Tensor batch = AllocateTensor(padding.dtype(), Concatenated({std::ssize(elements)}, shape));
  FillElements(padding, 0, batch, 0, batch.size());
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    const Tensor& value = elements[i][component];
    if (value.size() == 0) continue;
    StridedCopy(value.shape(), value, {0, RowMajorStrides(value.shape())}, batch,
                {i * shape.num_elements(), RowMajorStrides(shape)});
  }
  return batch;
}

// The node's last input says whether to drop a short batch, if that is a bool and has no other meaning.
void MakeBatches(Stage& s, Cursor next, int64_t cardinality, int size_input, int inputs_without_flag, Joiner join) {
  const int64_t size = s.Count(size_input, "batch_size");
  if (size <= 0) Fail("batch_size is {}, but must be positive", size);
  const int last = s.context.num_inputs() - 1;
  const bool drops = last >= inputs_without_flag && s.context.input(last).dtype() == DType::kBool &&
                     s.Count(last, "drop_remainder") != 0;
  s.Make(
      [next = std::move(next), size, drops, join = std::move(join)](SessionState& state) -> MaybeElement {
        std::vector<Element> elements;
        MemoryCharge charge;
        for (MaybeElement element; std::ssize(elements) < size && (element = next(state));) {
          if (!elements.empty() && !std::ranges::equal(*element, elements[0], {}, &Tensor::dtype, &Tensor::dtype)) {
            Fail("the elements of a batch differ in their types");
          }
          charge.Resize(charge.bytes() + sizeof(Element) + element->size() * sizeof(Tensor));
          elements.push_back(std::move(*element));
        }
        if (elements.empty() || (drops && std::ssize(elements) < size)) return std::nullopt;
        Element batch;
        while (batch.size() < elements[0].size()) batch.push_back(join(elements, batch.size()));
        return batch;
      },
      cardinality < 0 ? cardinality : cardinality / size + (cardinality % size != 0 && !drops ? 1 : 0));
}

void Batch(Stage& s) {
  const Dataset& input = s.Input(0);
  MakeBatches(s, input.start, input.cardinality, 1, 2, Stacked);
}

void MapAndBatch(Stage& s) {
  const Dataset& input = s.Input(0);
  const int size_input = 1 + static_cast<int>(s.attrs.Types("Targuments").size());
  const bool is_counted = s.attrs.Has("preserve_cardinality") && s.attrs.Bool("preserve_cardinality");
  MakeBatches(s, Mapped(input.start, s.FunctionAt("f", 1)), is_counted ? input.cardinality : Dataset::kUnknown,
              size_input, size_input + 1, Stacked);
}

void PaddedBatch(Stage& s) {
  const Dataset& input = s.Input(0);
  const auto count = static_cast<int>(s.attrs.Int("N"));
  if (std::ssize(s.attrs.Types("Toutput_types")) != count) Fail("each padded shape needs one padding value");
  std::vector<Shape> shapes;
  for (int i = 0; i < count; ++i) {
    shapes.push_back(ShapeFromTensor(s.context.input(2 + i), "a padded shape"));
    RequireRank(s.context.input(2 + count + i), 0, "a padding value");
  }
  MakeBatches(s, input.start, input.cardinality, 1, 2 + 2 * count,
              [shapes, paddings = s.Keep(2 + count, count)](const std::vector<Element>& elements, size_t component) {
                if (component >= shapes.size()) Fail("the elements have more than {} components", shapes.size());
                return Padded(elements, component, shapes[component], paddings[component]);
              });
}

void Unbatch(Stage& s) {
  s.Make([batches = s.Input(0).start, slices = Cursor()](SessionState& state) mutable -> MaybeElement {
    for (;;) {
      if (MaybeElement element = slices ? slices(state) : std::nullopt) return element;
      MaybeElement batch = batches(state);
      if (!batch) return std::nullopt;
      slices = Slices(std::move(*batch));
    }
  });
}

}  // namespace

void RegisterBatchingKernels(KernelTable& kernels) {
  for (const char* op : {"BatchDataset", "BatchDatasetV2", "ParallelBatchDataset"}) kernels.Add<StageKernel<Batch>>(op);
  for (const char* op : {"ExperimentalMapAndBatchDataset", "MapAndBatchDataset", "MapAndBatchDatasetV2"})
    kernels.Add<StageKernel<MapAndBatch>>(op);
  for (const char* op : {"PaddedBatchDataset", "PaddedBatchDatasetV2"}) kernels.Add<StageKernel<PaddedBatch>>(op);
  for (const char* op : {"ExperimentalUnbatchDataset", "UnbatchDataset"}) kernels.Add<StageKernel<Unbatch>>(op);
}

}  // namespace tfmini
