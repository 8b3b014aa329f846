// The ops that call a function for each element of a dataset.

#include "kernels/cpu/data/dataset.h"
#include "kernels/cpu/data/register.h"

namespace tfmini {
namespace {

int64_t CardinalityIfPreserved(const Stage& s, const Dataset& input) {
  return s.attrs.Bool("preserve_cardinality") ? input.cardinality : Dataset::kUnknown;
}

void Map(Stage& s) {
  const Dataset& input = s.Input(0);
  s.Make(Mapped(input.start, s.FunctionAt("f", 1)), CardinalityIfPreserved(s, input));
}

bool Holds(const Stage::Function& predicate, SessionState& state, const Element& element) {
  const Element answer = predicate(state, element);
  if (answer.size() != 1 || answer[0].dtype() != DType::kBool || answer[0].size() != 1)
    Fail("the predicate must give one bool");
  return *answer[0].data<bool>();
}

void Filter(Stage& s) {
  s.Make([next = s.Input(0).start, predicate = s.FunctionAt("predicate", 1)](SessionState& state) {
    MaybeElement element = next(state);
    while (element && !Holds(predicate, state, *element)) element = next(state);
    return element;
  });
}

void TakeWhile(Stage& s) {
  s.Make([next = s.Input(0).start, predicate = s.FunctionAt("predicate", 1),
          has_ended = false](SessionState& state) mutable {
    MaybeElement element = has_ended ? std::nullopt : next(state);
    has_ended = !element || !Holds(predicate, state, *element);
    return has_ended ? std::nullopt : element;
  });
}

void FlatMap(Stage& s) {
  s.Make([datasets = Mapped(s.Input(0).start, s.FunctionAt("f", 1)),
          inner = Cursor()](SessionState& state) mutable -> MaybeElement {
    for (;;) {
      if (MaybeElement element = inner ? inner(state) : std::nullopt) return element;
      const MaybeElement next = datasets(state);
      if (!next) return std::nullopt;
      if (next->size() != 1) Fail("the function must give one dataset, but gives {} values", next->size());
      inner = ObjectOf<Dataset>(next->front()).start;
    }
  });
}

// Calls the function on the state and an element. The first of its results are the next state; it returns the others.
Element Step(const Stage::Function& function, SessionState& state, Element& carried, const Element& element) {
  Element arguments = carried;
  arguments.insert(arguments.end(), element.begin(), element.end());
  Element results = function(state, std::move(arguments));
  if (results.size() < carried.size())
    Fail("the function gives {} values, but the state has {}", results.size(), carried.size());
  const auto others = results.begin() + std::ssize(carried);
  carried.assign(results.begin(), others);
  return {others, results.end()};
}

void Scan(Stage& s) {
  const Dataset& input = s.Input(0);
  const size_t count = s.attrs.Types("Tstate").size();
  s.Make(
      [next = input.start, carried = s.Keep(1, count),
       function = s.FunctionAt("f", 1 + static_cast<int>(count))](SessionState& state) mutable {
        const MaybeElement element = next(state);
        return element ? MaybeElement(Step(function, state, carried, *element)) : std::nullopt;
      },
      CardinalityIfPreserved(s, input));
}

void Reduce(Stage& s) {
  const size_t count = s.attrs.Types("Tstate").size();
  Element carried = s.Keep(1, count);
  const Stage::Function function = s.FunctionAt("f", 1 + static_cast<int>(count));
  const Cursor next = s.Input(0).start;
  SessionState& state = s.context.state();
  while (const MaybeElement element = next(state)) Step(function, state, carried, *element);
  SetOutputs(s.context, std::move(carried));
}

}  // namespace

void RegisterMappingKernels(KernelTable& kernels) {
  for (const char* op : {"MapDataset", "ExperimentalMapDataset", "ParallelMapDataset", "ParallelMapDatasetV2"})
    kernels.Add<StageKernel<Map>>(op);
  for (const char* op : {"TakeWhileDataset", "ExperimentalTakeWhileDataset"}) kernels.Add<StageKernel<TakeWhile>>(op);
  for (const char* op : {"ScanDataset", "ExperimentalScanDataset"}) kernels.Add<StageKernel<Scan>>(op);
  kernels.Add<StageKernel<Filter>>("FilterDataset");
  kernels.Add<StageKernel<FlatMap>>("FlatMapDataset");
  kernels.Add<StageKernel<Reduce>>("ReduceDataset");
}

}  // namespace tfmini
