// The sources of datasets, and the stages that choose and order elements without looking at them.
#include <algorithm>

#include "core/work.h"
#include "kernels/cpu/data/dataset.h"
#include "kernels/cpu/data/register.h"

namespace tfmini {
namespace {

void One(Stage& s) {
  s.Make([element = MaybeElement(s.Keep(0, s.context.num_inputs()))](
             SessionState& /*state*/) mutable { return std::exchange(element, std::nullopt); },
         1);
}

void SlicesOfInputs(Stage& s) {
  Cursor slices = Slices(s.Keep(0, s.context.num_inputs()));
  s.Make(std::move(slices), s.context.input(0).dim(0));
}

void Range(Stage& s) {
  const int64_t start = s.Count(0, "start");
  const int64_t stop = s.Count(1, "stop");
  const int64_t step = s.Count(2, "step");
  if (step == 0) Fail("step must not be 0");
  const __int128 span = static_cast<__int128>(stop) - start;
  const auto count =
      static_cast<int64_t>(std::clamp<__int128>((span + step + (step > 0 ? -1 : 1)) / step, 0, INT64_MAX));
  s.Make(
      [=, dtype = s.attrs.Types("output_types")[0],
       next = int64_t{0}](SessionState& /*state*/) mutable -> MaybeElement {
        CheckStop();
        if (next == count) return std::nullopt;
        return Element{Tensor::Scalar(static_cast<int64_t>(start + static_cast<__int128>(next++) * step)).As(dtype)};
      },
      count);
}

// Options, prefetching and TensorFlow's own optimisations change no element.
void Same(KernelContext& context) { context.SetOutput(0, context.TakeInput(0)); }

// A negative count means all.
void Take(Stage& s) {
  const Dataset& input = s.Input(0);
  const int64_t count = s.Count(1, "count");
  const int64_t size = input.cardinality;
  s.Make(
      [next = input.start, left = count](SessionState& state) mutable -> MaybeElement {
        if (left == 0) return std::nullopt;
        left -= left > 0 ? 1 : 0;
        return next(state);
      },
      count < 0 || size == Dataset::kUnknown ? size
      : size == Dataset::kEndless            ? count
                                             : std::min(size, count));
}

void Skip(Stage& s) {
  const Dataset& input = s.Input(0);
  const int64_t count = s.Count(1, "count");
  const int64_t size = input.cardinality;
  s.Make(
      [next = input.start, left = count](SessionState& state) mutable -> MaybeElement {
        if (left < 0) return std::nullopt;
        while (left > 0) left = next(state) ? left - 1 : 0;
        return next(state);
      },
      size < 0    ? size
      : count < 0 ? 0
                  : std::max<int64_t>(size - count, 0));
}

// A negative count means for ever.
void Repeat(Stage& s) {
  const Dataset& input = s.Input(0);
  const int64_t count = s.Count(1, "count");
  const int64_t size = input.cardinality;
  s.Make(
      [start = input.start, next = Cursor(), left = count](SessionState& state) mutable -> MaybeElement {
        CheckStop();
        if (MaybeElement element = next ? next(state) : std::nullopt) return element;
        if (left == 0) return std::nullopt;
        next = start;
        MaybeElement first = next(state);
        left = !first ? 0 : left > 0 ? left - 1 : left;
        return first;
      },
      count == 0 || size == 0 ? 0
      : count < 0             ? Dataset::kEndless
      : size < 0              ? size
                              : CheckedMul(size, count));
}

void Concatenate(Stage& s) {
  const Dataset& head = s.Input(0);
  const Dataset& tail = s.Input(1);
  const bool is_endless = head.cardinality == Dataset::kEndless || tail.cardinality == Dataset::kEndless;
  const bool is_known = head.cardinality >= 0 && tail.cardinality >= 0;
  s.Make(
      [first = head.start, second = tail.start](SessionState& state) {
        MaybeElement element = first(state);
        return element ? element : second(state);
      },
      is_endless ? Dataset::kEndless
      : is_known ? CheckedAdd(head.cardinality, tail.cardinality)
                 : Dataset::kUnknown);
}

void Zip(Stage& s) {
  std::vector<Cursor> inputs;
  int64_t size = Dataset::kEndless;
  for (int i = 0; i < s.context.num_inputs(); ++i) {
    const Dataset& input = s.Input(i);
    inputs.push_back(input.start);
    if (input.cardinality != Dataset::kEndless)
      size = size == Dataset::kEndless ? input.cardinality : std::min(size, input.cardinality);
  }
  s.Make(
      [inputs = std::move(inputs)](SessionState& state) -> MaybeElement {
        Element joined;
        for (const Cursor& next : inputs) {
          const MaybeElement element = next(state);
          if (!element) return std::nullopt;
          joined.insert(joined.end(), element->begin(), element->end());
        }
        return joined;
      },
      size);
}

void Cardinality(KernelContext& context) {
  *context.Allocate(0, {}).data<int64_t>() = ObjectOf<Dataset>(context.input(0)).cardinality;
}

}  // namespace

void RegisterSequencingKernels(KernelTable& kernels) {
  kernels.Add<StageKernel<One>>("TensorDataset");
  kernels.Add<StageKernel<SlicesOfInputs>>("TensorSliceDataset");
  kernels.Add<StageKernel<Range>>("RangeDataset");
  kernels.Add<StageKernel<Take>>("TakeDataset");
  kernels.Add<StageKernel<Skip>>("SkipDataset");
  kernels.Add<StageKernel<Repeat>>("RepeatDataset");
  kernels.Add<StageKernel<Concatenate>>("ConcatenateDataset");
  kernels.Add<StageKernel<Zip>>("ZipDataset");
  for (const char* op : {"DatasetCardinality", "ExperimentalDatasetCardinality"}) kernels.Add(op, Cardinality);
  for (const char* op : {"ExperimentalMaxIntraOpParallelismDataset", "ExperimentalPrivateThreadPoolDataset",
                         "FinalizeDataset", "MaxIntraOpParallelismDataset", "ModelDataset", "OptimizeDataset",
                         "OptimizeDatasetV2", "OptionsDataset", "PrefetchDataset", "PrivateThreadPoolDataset"}) {
    kernels.Add(op, Same);
  }
}

}  // namespace tfmini
