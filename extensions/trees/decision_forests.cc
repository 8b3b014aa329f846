// The ops of TensorFlow Decision Forests that a SavedModel holds.
#include <algorithm>

#include "extensions/trees/forest.h"
#include "extensions/trees/ops.h"

namespace tfmini::extension {
namespace {

constexpr int64_t kHandleInput = 6;

void Load(Context& context) {
  const std::string folder = TextOf(context, 1);
  uint64_t bytes = 0;
  std::unique_ptr<Forest> forest =
      ReadForest(context, folder + (folder.ends_with('/') ? "" : "/") + context.String("file_prefix"), bytes);
  context.SetObject(SingleInput(context, 0), std::move(forest), bytes);
}

// An input for a type of feature that the forest lacks is ignored.
Examples ExamplesOf(const Context& context, const Forest& forest) {
  Examples examples{.count = -1,
                    .numbers = context.input(0).data<float>(),
                    .booleans = context.input(1).data<float>(),
                    .categories = context.input(2).data<int32_t>(),
                    .set_items = context.input(3).data<int32_t>(),
                    .set_splits = {}};
  const auto has_examples = [&examples](int64_t count) {
    if (examples.count >= 0 && examples.count != count)
      Fail("some features have {} examples, and others {}", examples.count, count);
    examples.count = count;
  };
  const int64_t widths[] = {forest.numbers, forest.booleans, std::ssize(forest.category_counts)};
  for (int input = 0; input < 3; ++input) {
    const InputTensor features = context.input(input);
    if (widths[input] == 0) continue;
    if (features.rank() != 2 || features.dim(1) != widths[input]) {
      Fail("input {} must have shape [examples,{}], but has {}", input, widths[input], features.ShapeText());
    }
    has_examples(features.dim(0));
  }
  if (const int64_t sets = std::ssize(forest.set_counts); sets > 0) {
    examples.set_splits = RowSplitsOf(context, 4, context.input(3).size());
    const Integers outer = RowSplitsOf(context, 5, examples.set_splits.size() - 1);
    for (int64_t i = 0; i < std::ssize(outer); ++i) {
      if (outer[i] != i * sets) Fail("each example must have {} categorical sets", sets);
    }
    has_examples(std::ssize(outer) - 1);
  }
  examples.count = std::max<int64_t>(examples.count, 0);
  return examples;
}

template <class Body>
void ForExamples(Context& context, const Forest& forest, int64_t count, const Body& body) {
  constexpr int64_t kSlice = 256;
  context.ParallelFor(count, 30.0 * static_cast<double>(forest.roots.size()), [&](int64_t begin, int64_t end) {
    for (; begin < end; begin += kSlice) {
      context.ThrowIfStopped();
      body(begin, std::min(begin + kSlice, end));
    }
  });
}

void Predict(Context& context) {
  const auto& forest = ResourceOf<Forest>(context, kHandleInput);
  const Examples examples = ExamplesOf(context, forest);
  const int64_t width = context.Int("dense_output_dim");
  if (width != forest.output_width())
    Fail("dense_output_dim is {}, but the forest predicts {} values", width, forest.output_width());
  auto* predictions = context.Allocate(0, {examples.count, width}).data<float>();
  ForExamples(context, forest, examples.count,
              [&](int64_t begin, int64_t end) { forest.Predict(examples, begin, end, predictions); });
  std::vector<std::string> names = forest.output_names;
  names.resize(width);
  PutTexts(context, 1, names);
}

void FindLeaves(Context& context) {
  const auto& forest = ResourceOf<Forest>(context, kHandleInput);
  const Examples examples = ExamplesOf(context, forest);
  auto* leaves = context.Allocate(0, {examples.count, std::ssize(forest.roots)}).data<int32_t>();
  ForExamples(context, forest, examples.count,
              [&](int64_t begin, int64_t end) { forest.FindLeaves(examples, begin, end, leaves); });
}

}  // namespace

void AddDecisionForests(Ops& ops) {
  const std::string inputs =
      "numerical_features: float; boolean_features: float; categorical_int_features: int32;"
      "categorical_set_int_features_values: int32; categorical_set_int_features_row_splits_dim_1: int64;"
      "categorical_set_int_features_row_splits_dim_2: int64; model_handle: resource";
  Declare(ops, "SimpleMLCreateModelResource", "", "model_handle: resource",
          "container: string = ''; shared_name: string = ''", {kScalar})
      .Cpu([](Context& context) { OutputNamedResource(context, Forest::kind()); });
  Declare(ops, "SimpleMLLoadModelFromPathWithHandle", "model_handle: resource; path: string", "",
          "output_types: list(string) = []; file_prefix: string = ''; allow_slow_inference: bool = true")
      .Cpu(Load);
  Declare(ops, "SimpleMLInferenceOpWithHandle", inputs, "dense_predictions: float; dense_col_representation: string",
          "dense_output_dim: int >= 1")
      .Infer([](Context& context) {
        context.SetOutputShape(0, {-1, context.Int("dense_output_dim")});
        context.SetOutputShape(1, {context.Int("dense_output_dim")});
      })
      .Cpu(Predict);
  Declare(ops, "SimpleMLInferenceLeafIndexOpWithHandle", inputs, "leaves: int32").Cpu(FindLeaves);
}

}  // namespace tfmini::extension
