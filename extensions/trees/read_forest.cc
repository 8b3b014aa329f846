// From the files of Yggdrasil Decision Forests to a Forest. No index in them is trusted.
#include <algorithm>
#include <map>

#include "extensions/trees/blobs.h"
#include "extensions/trees/forest.h"
#include "trees.pb.h"

namespace tfmini::extension {
namespace {

enum Task : uint8_t {
  kClassification = 1,
  kRegression = 2,
  kRanking = 3,
  kCategoricalUplift = 4,
  kNumericalUplift = 5
};
enum ColumnType : uint8_t { kNumber = 1, kCategory = 4, kSet = 5, kBoolean = 7, kBucketedNumber = 9 };
enum Loss : uint8_t { kBinomial = 1, kMultinomial = 3, kFocal = 6, kPoisson = 7, kLastLoss = 9 };

class Reader {
 public:
  Reader(const Context& context, std::string prefix)
      : context_(context), prefix_(std::move(prefix)), growth_(context) {}

  std::unique_ptr<Forest> Read(uint64_t& bytes) {
    ReadMessage("header.pb", header_);
    ReadMessage("data_spec.pb", spec_);
    if (header_.task() < kClassification || header_.task() > kNumericalUplift)
      Fail("the forest's task, number {}, is not supported", header_.task());
    ReadFeatures();
    NameOutputs();
    if (header_.name() == "GRADIENT_BOOSTED_TREES") {
      ReadBoosted();
    } else if (header_.name() == "RANDOM_FOREST") {
      ReadBagged();
    } else {
      Fail("the model is of kind '{}', but only gradient boosted trees and random forests are read", header_.name());
    }
    bytes = bytes_;
    return std::move(forest_);
  }

 private:
  [[noreturn]] void FailDamaged(std::string_view why) const { Fail("the forest '{}*' is damaged: {}", prefix_, why); }

  void Count(size_t bytes) {
    growth_.Add(bytes);
    bytes_ += bytes;
  }

  template <class Message>
  void ReadMessage(const std::string& name, Message& message) const {
    Parse(context_, ReadWhole(context_, prefix_ + name), fmt::format("'{}{}'", prefix_, name), message);
  }

  const pb::Column& ColumnAt(int32_t index) const {
    if (index < 0 || index >= spec_.columns_size()) FailDamaged("it names a column that it does not have");
    return spec_.columns(index);
  }

  // The column's place among the features of its type.
  int64_t FeatureOf(int32_t column, std::initializer_list<int> types) const {
    const auto found = features_.find(column);
    if (found == features_.end() || std::ranges::count(types, ColumnAt(column).type()) == 0) {
      FailDamaged("a condition does not fit its column");
    }
    return found->second;
  }

  void ReadFeatures() {
    for (const int32_t index : header_.feature_columns()) {
      const pb::Column& column = ColumnAt(index);
      if (column.type() == kNumber || column.type() == kBucketedNumber) {
        features_[index] = forest_->numbers++;
      } else if (column.type() == kBoolean) {
        features_[index] = forest_->booleans++;
      } else if (column.type() == kCategory || column.type() == kSet) {
        Integers& counts = column.type() == kSet ? forest_->set_counts : forest_->category_counts;
        features_[index] = std::ssize(counts);
        counts.push_back(column.categorical().count());
      } else {
        Fail("column {} of the forest has type number {}, which is not supported", index, column.type());
      }
    }
  }

  // Category 0 stands for unknown values, and is no class.
  void NameOutputs() {
    std::vector<std::string>& names = forest_->output_names;
    if (header_.task() != kClassification) return names.resize(1);
    const pb::Column::Categorical& label = ColumnAt(header_.label_column()).categorical();
    if (label.count() < 2 || label.count() > INT32_MAX) FailDamaged("its label has no classes");
    classes_ = label.count() - 1;
    if (classes_ == 2 && !header_.gives_probabilities()) return names.assign(1, "logit");
    Count(classes_ * sizeof(std::string));
    for (int64_t index = 1; index <= classes_; ++index) names.push_back(std::to_string(index));
    for (const auto& item : label.items()) {
      const int64_t index = item.place().index();
      if (!label.is_integer() && index >= 1 && index <= classes_) names[index - 1] = item.name();
    }
  }

  void ReadBoosted() {
    pb::BoostingHeader header;
    ReadMessage("gradient_boosted_trees_header.pb", header);
    if (header.initial().empty() || header.initial_size() != header.trees_per_round())
      FailDamaged("it has no initial predictions");
    if (header.loss() < 0 || header.loss() > kLastLoss)
      Fail("the forest's loss, number {}, is not supported", header.loss());
    forest_->initial.assign(header.initial().begin(), header.initial().end());
    if (!header.gives_logits()) {
      if (header.loss() == kBinomial || header.loss() == kFocal) forest_->link = Forest::Link::kSigmoid;
      if (header.loss() == kMultinomial) forest_->link = Forest::Link::kSoftmax;
      if (header.loss() == kPoisson) forest_->link = Forest::Link::kExp;
    }
    if (forest_->link == Forest::Link::kSigmoid && header.initial_size() != 1)
      FailDamaged("its loss does not fit its trees");
    ReadTrees(header.shards(), header.trees(),
              [](const pb::ForestNode& leaf) { return std::vector{leaf.number().value()}; });
  }

  void ReadBagged() {
    pb::BaggingHeader header;
    ReadMessage("random_forest_header.pb", header);
    forest_->link = Forest::Link::kMean;
    ReadTrees(header.shards(), header.trees(), [&](const pb::ForestNode& leaf) -> std::vector<float> {
      if (header_.task() >= kCategoricalUplift) return {leaf.uplift().effects().begin(), leaf.uplift().effects().end()};
      if (header_.task() != kClassification) return {leaf.number().value()};
      const auto& distribution = leaf.classes().distribution();
      std::vector<float> shares(classes_);
      for (int index = 1; index <= classes_; ++index) {
        if (header.winner_takes_all()) {
          shares[index - 1] = index == leaf.classes().top() ? 1 : 0;
        } else if (index < distribution.counts_size() && distribution.sum() != 0) {
          shares[index - 1] = static_cast<float>(distribution.counts(index) / distribution.sum());
        }
      }
      return shares;
    });
    forest_->initial.resize(forest_->leaf_width);
  }

  // A tree is stored as its root, the tree for a test that fails, and the other.
  void ReadTrees(int32_t shards, int64_t trees,
                 const std::function<std::vector<float>(const pb::ForestNode&)>& values_of) {
    std::vector<Forest::Node>& nodes = forest_->nodes;
    std::vector<uint32_t> unread;
    uint32_t leaves = 0;
    pb::ForestNode stored;
    const auto read_node = [&](std::string_view blob) {
      Parse(context_, blob, "a node of the forest", stored);
      Count(sizeof(Forest::Node));
      if (nodes.size() > INT32_MAX) FailDamaged("it has too many nodes");
      if (unread.empty()) {
        unread.push_back(static_cast<uint32_t>(nodes.size()));
        forest_->roots.push_back(unread.back());
        forest_->first_leaves.push_back(leaves);
        nodes.emplace_back();
      }
      const uint32_t place = unread.back();
      unread.pop_back();
      if (stored.has_condition()) {
        const auto child = static_cast<uint32_t>(nodes.size());
        nodes[place] = NodeOf(stored.condition());
        nodes[place].child = child;
        nodes.resize(child + 2);
        unread.insert(unread.end(), {child + 1, child});
        return;
      }
      const std::vector<float> values = values_of(stored);
      if (leaves == 0) forest_->leaf_width = std::ssize(values);
      if (values.empty() || std::ssize(values) != forest_->leaf_width) FailDamaged("its leaves differ in size");
      Count(values.size() * sizeof(float));
      forest_->leaf_values.insert(forest_->leaf_values.end(), values.begin(), values.end());
      nodes[place] = {.threshold = ++leaves, .child = place};
    };
    for (int32_t shard = 0; shard < shards; ++shard) {
      ForEachBlob(context_, fmt::format("{}nodes-{:05}-of-{:05}", prefix_, shard, shards), read_node);
    }
    if (!unread.empty() || std::ssize(forest_->roots) != trees)
      FailDamaged("it does not have the trees that its header counts");
  }

  Forest::Node NodeOf(Forest::Rule rule) {
    Count(sizeof rule + rule.terms.size() * sizeof(Forest::Rule::Term));
    forest_->rules.push_back(std::move(rule));
    return {.key = Forest::kIsRule + static_cast<uint32_t>(forest_->rules.size() - 1)};
  }

  static Forest::Node AtLeast(int64_t first_key, float threshold, bool if_missing) {
    return {static_cast<uint32_t>(first_key + (if_missing ? 1 : 0)), UINT32_MAX, std::max(KeyOf(threshold), 1U)};
  }

  Forest::Node Among(int32_t column, std::vector<bool> members, bool if_missing) {
    const int64_t feature = FeatureOf(column, {kCategory, kSet});
    const bool is_set = ColumnAt(column).type() == kSet;
    if (is_set || ColumnAt(column).categorical().count() > Forest::kMissingBit) {
      return NodeOf(
          {is_set ? Forest::Rule::Kind::kSet : Forest::Rule::Kind::kCategory, feature, if_missing, std::move(members)});
    }
    uint32_t mask = if_missing ? 1U << Forest::kMissingBit : 0;
    for (size_t bit = 0; bit < std::min<size_t>(members.size(), Forest::kMissingBit); ++bit)
      mask |= members[bit] ? 1U << bit : 0;
    return {.key = static_cast<uint32_t>(forest_->KeyOfCategory(feature)), .mask = mask};
  }

  std::vector<bool> MembersOf(const pb::Test& test) {
    const std::string& bits = test.in_bitmap().bits();
    const auto& listed = test.in_list().values();
    if (std::ranges::any_of(listed, [](int32_t value) { return value < 0; })) FailDamaged("a category is negative");
    const size_t size = listed.empty() ? 8 * bits.size() : std::ranges::max(listed) + size_t{1};
    Count(size / 8);
    std::vector<bool> members(size);
    for (size_t bit = 0; bit < 8 * bits.size(); ++bit) members[bit] = ((bits[bit / 8] >> (bit % 8)) & 1) != 0;
    for (const int32_t value : listed) members[value] = true;
    return members;
  }

  Forest::Node Oblique(const pb::Test::Oblique& test) {
    if (test.weights_size() != test.columns_size()) FailDamaged("an oblique condition lacks weights");
    Forest::Rule rule{.kind = Forest::Rule::Kind::kOblique, .threshold = test.threshold()};
    for (int i = 0; i < test.columns_size(); ++i) {
      const auto mean = static_cast<float>(ColumnAt(test.columns(i)).numerical().mean());
      rule.terms.push_back({FeatureOf(test.columns(i), {kNumber, kBucketedNumber}), test.weights(i),
                            i < test.if_missing_size() ? test.if_missing(i) : mean});
    }
    return NodeOf(std::move(rule));
  }

  Forest::Node NodeOf(const pb::Condition& condition) {
    const pb::Test& test = condition.test();
    const int32_t column = condition.column();
    const auto number = [&] { return forest_->KeyOfNumber(FeatureOf(column, {kNumber, kBucketedNumber})); };
    const auto boolean = [&] { return forest_->KeyOfBoolean(FeatureOf(column, {kBoolean})); };
    switch (test.kind_case()) {
      case pb::Test::kAtLeast:
        return AtLeast(number(), test.at_least().value(), condition.if_missing());
      case pb::Test::kIsTrue:
        return AtLeast(boolean(), 0.5F, condition.if_missing());
      case pb::Test::kBucketAtLeast: {
        const auto& boundaries = ColumnAt(column).buckets().boundaries();
        const int32_t index = test.bucket_at_least().index();
        if (index < 1 || index > boundaries.size()) FailDamaged("a condition names a bucket that its column lacks");
        return AtLeast(number(), boundaries[index - 1], condition.if_missing());
      }
      case pb::Test::kInList:
      case pb::Test::kInBitmap:
        return Among(column, MembersOf(test), condition.if_missing());
      case pb::Test::kOblique:
        return Oblique(test.oblique());
      case pb::Test::kIsMissing: {
        const int type = ColumnAt(column).type();
        if (type == kCategory || type == kSet) return Among(column, {}, true);
        return NodeOf({Forest::Rule::Kind::kMissingNumber, type == kBoolean ? boolean() : number()});
      }
      default:
        Fail("the forest has a kind of condition that is not supported");
    }
  }

  const Context& context_;
  std::string prefix_;
  Growth growth_;
  uint64_t bytes_ = 0;
  pb::ModelHeader header_;
  pb::DataSpec spec_;
  std::map<int32_t, int64_t> features_;  // By column.
  int64_t classes_ = 0;
  std::unique_ptr<Forest> forest_ = std::make_unique<Forest>();
};

}  // namespace

std::unique_ptr<Forest> ReadForest(const Context& context, const std::string& prefix, uint64_t& bytes) {
  return Reader(context, prefix).Read(bytes);
}

}  // namespace tfmini::extension
