// The ops that only the compiler makes. Those without a rule have the facts of their bodies.
#include <algorithm>

#include "registry/ops/recurrent_spec.h"
#include "registry/ops/rules.h"

namespace tfmini {
namespace {

void Recurrent(RuleContext& context) {
  const RecurrentSpec& spec = *context.node.As<RecurrentSpec>();
  const int time = spec.batch_major ? 1 : 0;
  Dims shape = context.DimsOf(0, 3);
  // In the loop, a batch of one may be broadcast against the states or the mask.
  Dims batch = {shape[1 - time]};
  for (int i = 1; i < context.num_inputs(); ++i) {
    const int rank = context.input(i).rank();
    if (rank < 0 || rank > 1)
      batch = Broadcast(batch, Dims{rank < 0 ? Dim() : context.DimsOf(i)[rank - 2]}).value_or(Dims(1));
  }
  shape[1 - time] = batch[0];
  context.SetAll(Dims{batch[0], spec.cell.units});
  shape[2] = std::ssize(spec.directions) * spec.cell.units;
  if (spec.kept != RecurrentSpec::Kept::kAllSteps) shape[time] = 1;
  context.Set(0, shape);
}

Cost RecurrentCost(const RuleContext& context) {
  return {std::max(1.0, GuessElements(context.ShapeOf(0), 3, 1) / kGuessedDim),
          context.node.As<RecurrentSpec>()->WeightCount(), true};
}

}  // namespace

void AddInternalOps(OpRecords& ops) {
  ops.Add("_Chain _JoinedGathers _LayerNorm _Prologue _SeparableBlock", {.traits = kInternal});
  // From a vector and a shape [1..., rows, columns] to the matrix that has element `rows + j - i` at [i, j].
  ops.Add("_Diagonals", {SizedBy<1>, kInternal});
  ops.Add("_Attention", {.traits = kInternal, .cost = WeightedCost<4>});
  ops.Add("_Recurrent", {.rule = Recurrent, .traits = kInternal | kStandsForLoop, .cost = RecurrentCost});
  ops.Add("CopyToDevice CopyToHost", {Forward, kInternal});
}

}  // namespace tfmini
