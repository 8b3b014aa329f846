// A decision forest, laid out so that several trees are walked side by side with no branch.
//
// An example becomes a row of 32-bit keys. A number has two, ordered as the numbers are, in which a missing value is
// the lowest and the highest. A category has one with only its own bit set. Most conditions are then
// `(key & mask) >= threshold`; the others are `Rule`s.
#pragma once

#include <bit>

#include "extensions/common/kernels.h"

namespace tfmini::extension {

inline uint32_t KeyOf(float number) {
  const auto bits = std::bit_cast<uint32_t>(number + 0.0F);
  return bits >> 31 != 0 ? ~bits : bits | 1U << 31;
}

// The inputs of a batch. A missing number is NaN; a missing category or set is or starts with -1.
struct Examples {
  int64_t count = 0;
  const float* numbers = nullptr;
  const float* booleans = nullptr;
  const int32_t* categories = nullptr;
  const int32_t* set_items = nullptr;
  Integers set_splits;  // A row for each set of each example.
};

struct Forest {
  static const char* kind() { return "a decision forest"; }
  static constexpr uint32_t kMissingBit = 31;  // Of a category's key.
  static constexpr uint32_t kIsRule = 1U << 31;

  // A leaf is its own child, and its test fails.
  struct Node {
    uint32_t key = 0;  // Its place in the row, or kIsRule and the rule's number.
    uint32_t mask = 0;
    uint32_t threshold = 1;  // In a leaf, 1 plus its number in the forest.
    uint32_t child = 0;      // For a test that fails. The other follows it.
  };

  struct Rule {
    enum class Kind : uint8_t { kCategory, kSet, kOblique, kMissingNumber };
    struct Term {
      int64_t feature;
      float weight;
      float if_missing;
    };
    Kind kind;
    int64_t feature = 0;  // Among those of its kind. For kMissingNumber, the place of the first key.
    bool if_missing = false;
    std::vector<bool> members = {};
    std::vector<Term> terms = {};
    float threshold = 0;
  };

  enum class Link : uint8_t { kNone, kMean, kSigmoid, kSoftmax, kExp };

  int64_t KeyOfNumber(int64_t feature) const { return 2 * feature; }
  int64_t KeyOfBoolean(int64_t feature) const { return 2 * (numbers + feature); }
  int64_t KeyOfCategory(int64_t feature) const { return 2 * (numbers + booleans) + feature; }
  int64_t output_width() const { return link == Link::kSigmoid ? 2 : std::ssize(initial); }

  // For the examples from `begin` to `end`, these fill their rows of [examples, output_width] or [examples, trees].
  void Predict(const Examples& examples, int64_t begin, int64_t end, float* predictions) const;
  void FindLeaves(const Examples& examples, int64_t begin, int64_t end, int32_t* leaves) const;

  int64_t numbers = 0;
  int64_t booleans = 0;
  Integers category_counts;  // For each categorical feature. A value out of range counts as 0.
  Integers set_counts;

  std::vector<Node> nodes;
  std::vector<Rule> rules;
  std::vector<uint32_t> roots;
  std::vector<uint32_t> first_leaves;  // For each tree.

  // A leaf adds to all sums if it is as wide, and else tree t adds to sum t modulo their number.
  std::vector<float> initial;
  int64_t leaf_width = 1;
  std::vector<float> leaf_values;
  Link link = Link::kNone;
  std::vector<std::string> output_names;
};

// Reads the files that start with `prefix`. Throws if they are damaged, or of a kind that is not supported.
std::unique_ptr<Forest> ReadForest(const Context& context, const std::string& prefix, uint64_t& bytes);

}  // namespace tfmini::extension
