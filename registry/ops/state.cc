// Variables, tables, random numbers, files and other effects.
#include "registry/ops/state.h"

#include "registry/ops/rules.h"

namespace tfmini {
namespace {

void VariableHandle(RuleContext& context) {
  context.Set(0, Dims());
  if (context.node.As<KeepsShape>() != nullptr) context.output(0).element = DimsOf(context.attrs.GetShape("shape"));
}

void VariableShape(RuleContext& context) {
  const MaybeDims& shape = context.input(0).element;
  context.Set(0, Dims{shape ? Dim(RankOf(*shape)) : Dim()}, shape.value_or(Dims()));
}

// So many samples for each value of the parameter.
void SamplesOfEach(RuleContext& context) { context.Set(0, Joined(context.Sizes(0), context.DimsOf(1))); }

void Multinomial(RuleContext& context) { context.Set(0, Dims{context.DimsOf(0, 2)[0], context.Value(1)}); }

}  // namespace

void AddStateOps(OpRecords& ops) {
  ops.Add("VarHandleOp", {VariableHandle});
  ops.Add("ReadVariableOp", {[](RuleContext& c) { c.Set(0, c.input(0).element); }, kOnlyReadsVariable});
  ops.Add("VariableShape", {VariableShape, kOnlyReadsVariable});
  ops.Add("DisableCopyOnRead VarIsInitializedOp", {Scalars, kOnlyReadsVariable});
  ops.Add(
      "AssignAddVariableOp AssignSubVariableOp AssignVariableOp DestroyResourceOp ResourceCountUpTo ResourceScatterAdd "
      "ResourceScatterDiv ResourceScatterMax ResourceScatterMin ResourceScatterMul ResourceScatterNdAdd "
      "ResourceScatterNdMax ResourceScatterNdMin ResourceScatterNdSub ResourceScatterNdUpdate ResourceScatterSub "
      "ResourceScatterUpdate ResourceStridedSliceAssign",
      {Scalars});

  ops.Add(
      "AnonymousHashTable AnonymousMutableDenseHashTable AnonymousMutableHashTable AnonymousMutableHashTableOfTensors "
      "HashTableV2 MutableDenseHashTableV2 MutableHashTableOfTensorsV2 MutableHashTableV2",
      {Scalars, kMakesTable});
  ops.Add("InitializeTableFromTextFileV2 InitializeTableV2 LookupTableImportV2 LookupTableInsertV2 LookupTableRemoveV2",
          {Scalars, kChangesResource});
  ops.Add("LookupTableSizeV2", {Scalars});
  // The table knows the shapes of its keys and values.
  ops.Add("LookupTableExportV2 LookupTableFindV2", {});

  ops.Add(
      "ParameterizedTruncatedNormal RandomStandardNormal RandomUniform RandomUniformInt StatelessRandomGammaV2 "
      "StatelessRandomGammaV3 StatelessRandomNormal StatelessRandomNormalV2 StatelessRandomPoisson "
      "StatelessRandomUniform StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2 StatelessRandomUniformInt "
      "StatelessRandomUniformIntV2 StatelessRandomUniformV2 StatelessTruncatedNormal StatelessTruncatedNormalV2 "
      "TruncatedNormal",
      {SizedBy<0>});
  ops.Add("StatefulStandardNormalV2 StatefulTruncatedNormal StatefulUniform StatefulUniformFullInt StatefulUniformInt",
          {SizedBy<2>});
  ops.Add("RandomGamma RandomPoissonV2", {SamplesOfEach});
  ops.Add("Multinomial StatelessMultinomial", {Multinomial});
  ops.Add("RandomShuffle StatelessShuffle", {Like<0>});
  ops.Add("RngReadAndSkip RngSkip StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg", {Ranks<1, 1, 0>});
  ops.Add("StatelessRandomGetAlg", {Scalars});

  ops.Add("Assert PrintV2 ReadFile ShardedFilename ShardedFilespec Timestamp", {Scalars});
  ops.Add("Restore RestoreSlice RestoreV2", {});
}

}  // namespace tfmini
