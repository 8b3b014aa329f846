// The rules of Einsum, for the kernels of all devices.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/function_ref.h"
#include "registry/kernel.h"

namespace tfmini {

// One label for each axis. A letter is its byte; the axes under an ellipsis are -1, -2, ... from the right.
using Labels = Shape;

inline bool HasLabel(const Labels& labels, int64_t label) { return std::ranges::find(labels, label) != labels.end(); }

// The labels that pass the test, each once.
Labels DistinctLabels(const Labels& labels, FunctionRef<bool(int64_t)> test);

struct Labelled {
  // An axis that the tensor lacks has size 1.
  Shape Sizes(const Labels& wanted) const;
  // A label that repeats walks along a diagonal.
  Shape Strides(const Labels& wanted) const;
  // Whether the elements lie in this order already.
  bool IsOrderedAs(const Labels& order) const;

  Tensor tensor;
  Labels labels;
};

class EinsumSpec {
 public:
  struct Terms {
    Labelled a;
    Labelled b;  // The same as `a` if there is one operand.
    Labels output;
  };

  // Both throw Error. Whether the axes under an ellipsis broadcast is left to the kernel.
  explicit EinsumSpec(const NodeView& node);
  Terms Resolve(const KernelContext& context) const;

 private:
  // One term of the equation.
  struct Subscripts {
    static Subscripts Parse(std::string_view text);
    Labels Expanded(int unnamed) const;

    Labels letters;
    int ellipsis = -1;  // How many letters precede it, if there is one.
  };

  Labelled Operand(const KernelContext& context, int i) const;
  void CheckSizes(const Labelled& a, const Labelled& b) const;

  std::string equation_;
  std::vector<Subscripts> inputs_;
  Subscripts output_;
};

}  // namespace tfmini
