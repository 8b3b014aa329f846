// What the rule in an op's record sees of a node, and the means that rules share.
//
// A rule may stop at any point by throwing, and what it has set by then stays. The functions here throw where the thing
// asked for is not known, or where the inputs contradict each other; the run then reports the fault.
#pragma once

#include <exception>
#include <span>

#include "ir/graph.h"

namespace tfmini {

struct NotKnown : std::exception {};

class RuleContext {
 public:
  RuleContext(const Node& node, std::span<const Fact* const> inputs, std::vector<Fact>& outputs)
      : node(node), attrs(node.attrs), inputs_(inputs), outputs_(outputs) {}

  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  int num_outputs() const { return static_cast<int>(outputs_.size()); }
  const Fact& input(int i) const;
  Fact& output(int i) { return outputs_.at(i); }
  const Fact& output(int i) const { return outputs_.at(i); }

  const MaybeDims& ShapeOf(int i) const { return input(i).shape; }
  const Dims& DimsOf(int i) const;
  // For an input that the op refuses with any other rank.
  Dims DimsOf(int i, int rank) const;

  // These need only the number of elements to be known.
  Dims Values(int i) const;
  Dims Sizes(int i) const;
  Dim Value(int i) const;
  // These need every element to be a number.
  std::vector<int64_t> Ints(int i) const;
  int64_t Int(int i) const;

  // The same node and inputs, for a rule that is part of another.
  RuleContext Into(std::vector<Fact>& outputs) const { return {node, inputs_, outputs}; }

  void Set(int i, MaybeDims shape, Dims values = {});
  void SetAll(const MaybeDims& shape);

  const Node& node;
  const AttrMap& attrs;

 private:
  std::span<const Fact* const> inputs_;
  std::vector<Fact>& outputs_;
};

// The rule of a node whose op has no record.
class OwnRule : public Params {
 public:
  virtual void Apply(RuleContext& context) const = 0;
};

inline int RankOf(const Dims& dims) { return static_cast<int>(dims.size()); }
// A place among `count`, which may be counted from the end.
int AxisAmong(int64_t axis, int count);

// What holds for a tensor that has both shapes, and for the result of broadcasting.
MaybeDims Both(const MaybeDims& a, const MaybeDims& b);
MaybeDims Broadcast(const MaybeDims& a, const MaybeDims& b);

// The rule of an op whose outputs are all its first input.
void Forward(RuleContext& context);

}  // namespace tfmini
