#include "registry/ops/chain_spec.h"

#include <algorithm>

#include "ir/body.h"
#include "registry/ops/epilogue.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"

namespace tfmini {

ChainSpec::ChainSpec(const NodeView& node) : inputs_(static_cast<int>(node.input_types.size())) {
  const std::vector<Node>& parts = node.body->nodes;
  std::vector<Operand> results;
  const auto operand = [&](Edge edge) { return edge.node == kOuterInput ? Operand{edge.port} : results[edge.node]; };
  for (const Node& part : parts) {
    if (part.is_const()) {
      results.push_back({.constant = *part.value.data<float>()});
      continue;
    }
    const bool adds_bias = part.op == op::kBiasAdd;
    Step step{adds_bias ? OpOf(op::kAddV2) : part.op, operand(part.inputs.front()), operand(part.inputs.back()),
              adds_bias};
    if (part.op == op::kLeakyRelu) step.b = {.constant = part.attrs.Float("alpha")};
    results.push_back({inputs_ + static_cast<int>(steps_.size())});
    steps_.push_back(std::move(step));
  }
  shapes_.resize(inputs_ + steps_.size());
  AssignPlaces();
}

void ChainSpec::AssignPlaces() {
  std::vector<int> held;
  for (auto step = steps_.begin(); step != steps_.end(); ++step) {
    const auto is_needed = [&](int value) {
      return std::any_of(step + 1, steps_.end(),
                         [=](const Step& later) { return later.a.value == value || later.b.value == value; });
    };
    step->place = static_cast<int>(std::ranges::find_if_not(held, is_needed) - held.begin());
    if (step->place == std::ssize(held)) held.emplace_back();
    held[step->place] = inputs_ + static_cast<int>(step - steps_.begin());
  }
  places_ = static_cast<int>(held.size());
}

bool ChainSpec::Resolve(const KernelContext& context) {
  static const Shape scalar;
  for (int i = 0; i < inputs_; ++i) shapes_[i] = context.input(i).shape();
  Shape* result = &shapes_[inputs_];
  for (const Step& step : steps_) {
    const Shape& a = step.a.value == kConstant ? scalar : shapes_[step.a.value];
    const Shape& b = step.b.value == kConstant ? scalar : shapes_[step.b.value];
    if (step.adds_bias && (a.rank() < 2 || b.rank() != 1 || b[0] != a[a.rank() - 1])) return false;
    if (b.rank() == 0 || a == b) {
      *result++ = a;
    } else if (CanBroadcast(a, b)) {
      *result++ = BroadcastShapes(a, b);
    } else {
      return false;
    }
  }
  return true;
}

Tensor& ChainSpec::AllocateResult(KernelContext& context) const {
  for (int i = 0; i < inputs_; ++i) {
    if (context.inputs()[i].last_use && shapes_[i] == result()) return context.AllocateOrReuse(0, result(), {i});
  }
  return context.Allocate(0, result());
}

Spread::Spread(const Shape& operand, const Shape& result) {
  int64_t stride = 1;
  for (int back = 1; back <= result.rank(); ++back) {
    const int64_t dim = result[result.rank() - back];
    if (dim == 1) continue;
    const bool varies = back <= operand.rank() && operand[operand.rank() - back] != 1;
    if (dims.rank() > 0 && varies == (strides.end()[-1] != 0)) {
      dims.end()[-1] *= dim;
    } else {
      dims.push_back(dim);
      strides.push_back(varies ? stride : 0);
    }
    if (varies) stride *= dim;
  }
  if (dims.rank() > 0) return;
  dims = {1};
  strides = {0};
}

}  // namespace tfmini
