// The Estimators' boosted trees: an ensemble over bucket numbers, and the buckets' boundaries. A checkpoint restores
// both, through the graph's own nodes.
#include <algorithm>

#include "extensions/trees/ops.h"
#include "trees.pb.h"

namespace tfmini::extension {
namespace {

struct Ensemble {
  static const char* kind() { return "an ensemble of boosted trees"; }

  struct Node {
    int32_t column = -1;  // In `columns`; -1 in a leaf.
    int32_t least = 0;    // The values that go left.
    int32_t most = 0;
    uint32_t children[2] = {};  // In a leaf, the range of its values.
  };

  int64_t stamp = 0;
  std::string serialized;
  std::vector<std::pair<int32_t, int32_t>> columns;  // A feature and a dimension of it.
  std::vector<Node> nodes;
  std::vector<uint32_t> roots;
  std::vector<float> values;  // With the trees' weights.
};

struct Boundaries {
  static const char* kind() { return "the boundaries of quantile buckets"; }
  std::vector<std::vector<float>> of_feature;
};

void AddTree(const pb::Ensemble::Tree& tree, float weight, Ensemble& ensemble) {
  const auto root = static_cast<uint32_t>(ensemble.nodes.size());
  if (tree.nodes().empty()) Fail("the ensemble is damaged: a tree has no nodes");
  ensemble.roots.push_back(root);
  for (int id = 0; id < tree.nodes_size(); ++id) {
    const pb::Ensemble::Node& stored = tree.nodes(id);
    Ensemble::Node& node = ensemble.nodes.emplace_back();
    if (stored.has_leaf() && !stored.leaf().has_sparse_vector()) {
      node.children[0] = static_cast<uint32_t>(ensemble.values.size());
      for (const float value : stored.leaf().vector().values()) ensemble.values.push_back(weight * value);
      if (!stored.leaf().has_vector()) ensemble.values.push_back(weight * stored.leaf().scalar());
      node.children[1] = static_cast<uint32_t>(ensemble.values.size());
      continue;
    }
    if (!stored.has_at_most() && !stored.has_equal()) Fail("the ensemble has a kind of node that is not supported");
    const pb::Ensemble::Split& split = stored.has_equal() ? stored.equal() : stored.at_most();
    if (std::min(split.left(), split.right()) <= id || std::max(split.left(), split.right()) >= tree.nodes_size()) {
      Fail("the ensemble is damaged: a node's children do not follow it");
    }
    const std::pair column(split.feature(), split.dimension());
    node = {static_cast<int32_t>(std::ranges::find(ensemble.columns, column) - ensemble.columns.begin()),
            stored.has_equal() ? split.value() : INT32_MIN,
            split.value(),
            {root + split.left(), root + split.right()}};
    if (node.column == std::ssize(ensemble.columns)) ensemble.columns.push_back(column);
  }
}

void Deserialize(Context& context) {
  auto ensemble = std::make_unique<Ensemble>();
  ensemble->stamp = ScalarOf<int64_t>(context, 1);
  ensemble->serialized = TextOf(context, 2);
  pb::Ensemble stored;
  Parse(context, ensemble->serialized, "the ensemble", stored);
  if (stored.weights_size() < stored.trees_size()) Fail("the ensemble is damaged: a tree has no weight");
  for (int i = 0; i < stored.trees_size(); ++i) {
    context.ThrowIfStopped();
    AddTree(stored.trees(i), stored.weights(i), *ensemble);
  }
  const uint64_t bytes = 2 * ensemble->serialized.size() + ensemble->nodes.size() * sizeof(Ensemble::Node);
  context.SetObject(SingleInput(context, 0), std::move(ensemble), bytes);
}

void Serialize(Context& context) {
  const auto& ensemble = ResourceOf<Ensemble>(context, 0);
  PutIntegers(context, 0, {ensemble.stamp}, {});
  PutTexts(context, 1, {ensemble.serialized}, {});
}

void Predict(Context& context) {
  const auto& ensemble = ResourceOf<Ensemble>(context, 0);
  const int64_t count = context.input(1).dim(0);
  const int64_t width = context.Int("logits_dimension");
  std::vector<std::pair<const int32_t*, int64_t>> columns;  // Where each starts, and its stride.
  for (const auto& [feature, dimension] : ensemble.columns) {
    if (feature < 0 || feature + 1 >= context.input_count())
      Fail("the ensemble reads feature {}, which is not given", feature);
    const InputTensor buckets = context.input(feature + 1);
    const int64_t stride = buckets.rank() == 2 ? buckets.dim(1) : 1;
    if (buckets.rank() > 2 || buckets.dim(0) != count || dimension < 0 || dimension >= stride) {
      Fail("feature {} has shape {}, but must have {} rows and a column {}", feature, buckets.ShapeText(), count,
           dimension);
    }
    columns.emplace_back(buckets.data<int32_t>() + (count > 0 ? dimension : 0), stride);
  }
  auto* logits = context.Allocate(0, {count, width}).data<float>();
  context.ParallelFor(count, 40.0 * static_cast<double>(ensemble.roots.size()), [&](int64_t begin, int64_t end) {
    std::fill(logits + begin * width, logits + end * width, 0.0F);
    for (const uint32_t root : ensemble.roots) {
      context.ThrowIfStopped();
      for (int64_t example = begin; example < end; ++example) {
        const Ensemble::Node* node = &ensemble.nodes[root];
        while (node->column >= 0) {
          const int32_t bucket = columns[node->column].first[example * columns[node->column].second];
          node = &ensemble.nodes[node->children[bucket >= node->least && bucket <= node->most ? 0 : 1]];
        }
        if (node->children[1] - node->children[0] != width)
          Fail("logits_dimension is {}, but a leaf has another size", width);
        for (int64_t i = 0; i < width; ++i) logits[example * width + i] += ensemble.values[node->children[0] + i];
      }
    }
  });
}

void CreateBoundaries(Context& context) {
  if (context.GetObject<Boundaries>(SingleInput(context, 0)) != nullptr) return;
  const auto count = ScalarOf<int64_t>(context, 2);
  if (count < 0 || count > INT32_MAX) Fail("num_streams is {}, which is out of range", count);
  const uint64_t bytes = count * sizeof(std::vector<float>);
  context.CountMemory(bytes);
  context.SetObject(context.input(0), std::make_unique<Boundaries>(Boundaries{std::vector<std::vector<float>>(count)}),
                    bytes);
}

void SetBoundaries(Context& context) {
  auto boundaries = std::make_unique<Boundaries>();
  uint64_t bytes = 0;
  for (int64_t input = 1; input < context.input_count(); ++input) {
    const std::span<const float> values = ValuesOf<float>(context, input);
    boundaries->of_feature.emplace_back(values.begin(), values.end());
    bytes += values.size_bytes();
  }
  context.SetObject(SingleInput(context, 0), std::move(boundaries), bytes);
}

void GetBoundaries(Context& context) {
  const auto& lists = ResourceOf<Boundaries>(context, 0).of_feature;
  if (std::ssize(lists) != context.output_count())
    Fail("num_features is {}, but there are boundaries for {}", context.output_count(), lists.size());
  for (int64_t i = 0; i < std::ssize(lists); ++i)
    std::ranges::copy(lists[i], context.Allocate(i, {std::ssize(lists[i])}).data<float>());
}

template <class T>
void OutputHandle(Context& context) {
  OutputNamedResource(context, T::kind());
}

template <class T>
void IsInitialized(Context& context) {
  *context.Allocate(0, {}).data<bool>() = context.GetObject<T>(SingleInput(context, 0)) != nullptr;
}

}  // namespace

// The signatures are TensorFlow's own.
void AddBoostedTrees(Ops& ops) {
  const auto add = [&ops](const char* name, const Op::Function& compute) { ops.emplace_back(name).Cpu(compute); };
  add("BoostedTreesEnsembleResourceHandleOp", OutputHandle<Ensemble>);
  add("IsBoostedTreesEnsembleInitialized", IsInitialized<Ensemble>);
  add("BoostedTreesCreateEnsemble", [](Context& context) {
    if (context.GetObject<Ensemble>(SingleInput(context, 0)) == nullptr) Deserialize(context);
  });
  add("BoostedTreesDeserializeEnsemble", Deserialize);
  add("BoostedTreesSerializeEnsemble", Serialize);
  add("BoostedTreesPredict", Predict);
  ops.back().Infer([](Context& context) {
    Dims buckets;
    const bool is_known = context.InputShape(1, buckets) && !buckets.empty();
    context.SetOutputShape(0, {is_known ? buckets[0] : -1, context.Int("logits_dimension")});
  });
  add("BoostedTreesQuantileStreamResourceHandleOp", OutputHandle<Boundaries>);
  add("IsBoostedTreesQuantileStreamResourceInitialized", IsInitialized<Boundaries>);
  add("BoostedTreesCreateQuantileStreamResource", CreateBoundaries);
  add("BoostedTreesQuantileStreamResourceDeserialize", SetBoundaries);
  add("BoostedTreesQuantileStreamResourceGetBucketBoundaries", GetBoundaries);
}

}  // namespace tfmini::extension
