#include "extensions/trees/forest.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tfmini::extension {
namespace {

constexpr int64_t kLanes = 8;
// So many examples pass through a few trees while those are in the cache.
constexpr int64_t kBlock = 64;

int64_t Category(int32_t value, int64_t count) { return value < -1 || value >= count ? 0 : value; }

void FillKeys(const Forest& forest, const Examples& examples, int64_t example, uint32_t* keys) {
  const auto put = [&keys](float number, uint32_t key) {
    *keys++ = std::isnan(number) ? 0 : key;
    *keys++ = std::isnan(number) ? UINT32_MAX : key;
  };
  for (const float number : std::span(examples.numbers + example * forest.numbers, forest.numbers))
    put(number, KeyOf(number));
  for (const float flag : std::span(examples.booleans + example * forest.booleans, forest.booleans))
    put(flag, KeyOf(flag));
  const int32_t* categories = examples.categories + example * std::ssize(forest.category_counts);
  for (const int64_t count : forest.category_counts)
    *keys++ = 1U << (Category(*categories++, count) & Forest::kMissingBit);
}

bool Holds(const Forest& forest, const Forest::Rule& rule, const Examples& examples, int64_t example,
           const uint32_t* keys) {
  const auto is_member = [&rule](int64_t value) {
    return value >= 0 && value < std::ssize(rule.members) && rule.members[value];
  };
  switch (rule.kind) {
    case Forest::Rule::Kind::kCategory: {
      const int64_t value = Category(examples.categories[example * std::ssize(forest.category_counts) + rule.feature],
                                     forest.category_counts[rule.feature]);
      return value < 0 ? rule.if_missing : is_member(value);
    }
    case Forest::Rule::Kind::kSet: {
      const int64_t* bounds = &examples.set_splits[example * std::ssize(forest.set_counts) + rule.feature];
      const std::span items(examples.set_items + bounds[0], examples.set_items + bounds[1]);
      if (!items.empty() && items[0] == -1) return rule.if_missing;
      return std::ranges::any_of(
          items, [&](int32_t item) { return is_member(Category(item, forest.set_counts[rule.feature])); });
    }
    case Forest::Rule::Kind::kOblique: {
      float sum = 0;
      for (const Forest::Rule::Term& term : rule.terms) {
        const float number = examples.numbers[example * forest.numbers + term.feature];
        sum += term.weight * (std::isnan(number) ? term.if_missing : number);
      }
      return sum >= rule.threshold;
    }
    case Forest::Rule::Kind::kMissingNumber:
      return keys[rule.feature] == 0;
  }
  return false;
}

// Calls visit(example, tree, leaf), with the trees of an example in order.
template <bool kHasRules, class Visit>
void Walk(const Forest& forest, const Examples& examples, int64_t begin, int64_t end, const Visit& visit) {
  const int64_t width = forest.KeyOfCategory(std::ssize(forest.category_counts)) + 1;
  const int64_t trees = std::ssize(forest.roots);
  const Forest::Node* nodes = forest.nodes.data();
  std::vector<uint32_t> rows(std::min(end - begin, kBlock) * width);
  for (int64_t first = begin; first < end; first += kBlock) {
    const int64_t last = std::min(first + kBlock, end);
    for (int64_t example = first; example < last; ++example)
      FillKeys(forest, examples, example, &rows[(example - first) * width]);
    for (int64_t tree = 0; tree < trees; tree += kLanes) {
      for (int64_t example = first; example < last; ++example) {
        const uint32_t* keys = &rows[(example - first) * width];
        uint32_t at[kLanes];
        for (int64_t lane = 0; lane < kLanes; ++lane) at[lane] = forest.roots[std::min(tree + lane, trees - 1)];
        for (uint32_t moved = 1; moved != 0;) {
          moved = 0;
#pragma GCC unroll 8
          for (uint32_t& place : at) {
            const Forest::Node& node = nodes[place];
            const bool holds = kHasRules && node.key >= Forest::kIsRule
                                   ? Holds(forest, forest.rules[node.key - Forest::kIsRule], examples, example, keys)
                                   : (keys[node.key] & node.mask) >= node.threshold;
            moved |= place ^ node.child;
            place = node.child + (holds ? 1 : 0);
          }
        }
        for (int64_t lane = 0; lane < std::min(kLanes, trees - tree); ++lane)
          visit(example, tree + lane, nodes[at[lane]].threshold - 1);
      }
    }
  }
}

template <class Visit>
void ForEachLeaf(const Forest& forest, const Examples& examples, int64_t begin, int64_t end, const Visit& visit) {
  forest.rules.empty() ? Walk<false>(forest, examples, begin, end, visit)
                       : Walk<true>(forest, examples, begin, end, visit);
}

void ApplyLink(const Forest& forest, std::span<float> sums) {
  switch (forest.link) {
    case Forest::Link::kNone:
      break;
    case Forest::Link::kMean:
      for (float& sum : sums) sum /= static_cast<float>(forest.roots.size());
      break;
    case Forest::Link::kSigmoid:
      sums[1] = 1 / (1 + std::exp(-sums[0]));
      sums[0] = 1 - sums[1];
      break;
    case Forest::Link::kSoftmax: {
      const float largest = std::ranges::max(sums);
      for (float& sum : sums) sum = std::exp(sum - largest);
      const float total = std::accumulate(sums.begin(), sums.end(), 0.0F);
      for (float& sum : sums) sum /= total;
      break;
    }
    case Forest::Link::kExp:
      for (float& sum : sums) sum = std::exp(std::clamp(sum, -19.0F, 19.0F));
      break;
  }
}

}  // namespace

void Forest::Predict(const Examples& examples, int64_t begin, int64_t end, float* predictions) const {
  const int64_t width = output_width();
  const int64_t sums = std::ssize(initial);
  const float* values = leaf_values.data();
  for (int64_t example = begin; example < end; ++example) std::ranges::copy(initial, predictions + example * width);
  if (sums == 1) {
    ForEachLeaf(*this, examples, begin, end, [=](int64_t example, int64_t /*tree*/, uint32_t leaf) {
      predictions[example * width] += values[leaf];
    });
  } else {
    ForEachLeaf(*this, examples, begin, end, [&](int64_t example, int64_t tree, uint32_t leaf) {
      float* sum = predictions + example * width + (leaf_width == sums ? 0 : static_cast<uint32_t>(tree) % sums);
      for (int64_t i = 0; i < leaf_width; ++i) sum[i] += values[leaf * leaf_width + i];
    });
  }
  for (int64_t example = begin; example < end; ++example)
    ApplyLink(*this, std::span(predictions + example * width, width));
}

void Forest::FindLeaves(const Examples& examples, int64_t begin, int64_t end, int32_t* leaves) const {
  ForEachLeaf(*this, examples, begin, end, [&](int64_t example, int64_t tree, uint32_t leaf) {
    leaves[example * std::ssize(roots) + tree] = static_cast<int32_t>(leaf - first_leaves[tree]);
  });
}

}  // namespace tfmini::extension
