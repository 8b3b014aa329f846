// What shape inference knows of a tensor, and what a rule sees of its node.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "core/shapes.h"
#include "ir/graph.h"

namespace tfmini {

inline constexpr int64_t kUnknown = -1;  // As a dimension.
using MaybeInt = std::optional<int64_t>;
using MaybeInts = std::vector<MaybeInt>;

struct Fact {
  bool operator==(const Fact&) const = default;

  PartialShape shape;
  MaybeInts values;  // Every element of a small integer tensor, or none.
  // Of a TensorArray or a TensorList: the shape that its elements are checked against, and their number. Of a
  // variable: its value's shape.
  PartialShape element;
  int64_t length = kUnknown;
};

// What holds for a tensor that is either of two.
PartialShape Either(const PartialShape& a, const PartialShape& b);
Fact Either(const Fact& a, const Fact& b);
// What holds for a tensor that has both shapes. Throws Error if none can.
PartialShape Both(const PartialShape& a, const PartialShape& b);
PartialShape Broadcast(const PartialShape& a, const PartialShape& b);
// The product of the dimensions, or kUnknown.
int64_t ElementCount(const PartialShape& shape);
int64_t DimSum(int64_t a, int64_t b);
MaybeInts ValuesOfDims(const Shape& dims);

// A rule may throw at any point, and these do where the thing asked for is not known. What it has set by then stays.
class RuleContext {
 public:
  RuleContext(const Node& node, const std::vector<const Fact*>& inputs, std::vector<Fact>& outputs)
      : node(node), attrs(node.attrs), inputs_(inputs), outputs_(outputs) {}

  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  int num_outputs() const { return static_cast<int>(outputs_.size()); }
  const Fact& input(int i) const { return *inputs_.at(i); }
  Fact& output(int i) { return outputs_.at(i); }

  const PartialShape& ShapeOf(int i) const { return input(i).shape; }
  const Shape& Dims(int i) const;
  // For an input that the op refuses with any other rank.
  Shape Dims(int i, int rank) const;
  // These need only the number of elements to be known.
  MaybeInts Values(int i) const;
  Shape ValuesAsDims(int i) const;
  MaybeInt Value(int i) const;
  // These need every element.
  std::vector<int64_t> Ints(int i) const;
  int64_t Int(int i) const;

  void Set(int i, PartialShape shape, MaybeInts values = {});
  void SetAll(const PartialShape& shape);

  const Node& node;
  const AttrMap& attrs;

 private:
  const std::vector<const Fact*>& inputs_;
  std::vector<Fact>& outputs_;
};

class ShapeRules {
 public:
  using Rule = void (*)(RuleContext&);

  // `ops` is a literal with names between spaces.
  void Add(std::string_view ops, Rule rule);
  Rule Find(std::string_view op) const;  // May be null.

 private:
  std::map<std::string_view, Rule> rules_;
};

void AddArrayRules(ShapeRules& rules);
void AddMathRules(ShapeRules& rules);
void AddNetworkRules(ShapeRules& rules);
void AddFlowRules(ShapeRules& rules);

}  // namespace tfmini
