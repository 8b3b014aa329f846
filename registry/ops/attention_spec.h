// The op that softmax(scale * Q K^T, masked) V becomes, with the reshapes, splits and transposes around it. It is
// defined by its body.
#pragma once

#include <vector>

#include "ir/graph.h"
#include "registry/kernel.h"
#include "registry/ops/attention_layout.h"
#include "registry/ops/strided_view.h"

namespace tfmini {

// So many inputs hold tensors, with repeats to make up the number. Any others hold shapes.
inline constexpr int kAttentionTensors = 3 + AttentionLayout::kMostMasks;

// Finds the layout by following the parts with strides in the place of elements.
class AttentionSpec {
 public:
  explicit AttentionSpec(const NodeView& node);

  // Returns why the layout cannot describe these inputs, or null. It declines empty tensors.
  const char* Resolve(const KernelContext& context);

  const AttentionLayout& layout() const { return layout_; }
  const Shape& output() const { return output_; }

 private:
  class Tracer;

  std::shared_ptr<const Body> body_;
  std::vector<std::vector<StridedView>> views_;  // By part and output; none for the scores and what follows from them.
  AttentionLayout layout_{};
  Shape output_;
};

}  // namespace tfmini
