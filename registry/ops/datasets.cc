// Datasets in memory, and their iterators.
#include "registry/ops/rules.h"

namespace tfmini {

// The attr output_shapes is no fact: an iterator may be started with any dataset of its types.
void AddDatasetOps(OpRecords& ops) {
  ops.Add(
      "BatchDataset BatchDatasetV2 ConcatenateDataset DatasetCardinality ExperimentalDatasetCardinality "
      "ExperimentalMapAndBatchDataset ExperimentalMapDataset ExperimentalMaxIntraOpParallelismDataset "
      "ExperimentalPrivateThreadPoolDataset ExperimentalScanDataset ExperimentalTakeWhileDataset "
      "ExperimentalUnbatchDataset FilterDataset FinalizeDataset FlatMapDataset MapAndBatchDataset MapAndBatchDatasetV2 "
      "MapDataset "
      "MaxIntraOpParallelismDataset ModelDataset OptimizeDataset OptimizeDatasetV2 OptionsDataset PaddedBatchDataset "
      "PaddedBatchDatasetV2 ParallelBatchDataset ParallelMapDataset ParallelMapDatasetV2 PrefetchDataset "
      "PrivateThreadPoolDataset RangeDataset RepeatDataset ScanDataset SkipDataset TakeDataset TakeWhileDataset "
      "TensorDataset TensorSliceDataset UnbatchDataset ZipDataset",
      {Scalars});
  ops.Add("DatasetToSingleElement ReduceDataset", {});
  ops.Add(
      "AnonymousIterator AnonymousIteratorV2 AnonymousIteratorV3 DeleteIterator Iterator IteratorFromStringHandle "
      "IteratorFromStringHandleV2 IteratorToStringHandle IteratorV2 OneShotIterator",
      {Scalars});
  ops.Add("IteratorGetNextAsOptional MakeIterator", {Scalars, kChangesResource});
  ops.Add("IteratorGetNext IteratorGetNextSync", {.traits = kChangesResource});
}

}  // namespace tfmini
