"""Pipelines of tf.data in memory. Each has a stage with the op that is drawn, among others."""

from __future__ import annotations

from typing import Any, Callable

import tensorflow as tf

from tools.differential.draws import Case, Draw, draws

v1, Dataset = tf.compat.v1, tf.data.Dataset
Stage = Callable[[Draw, Any, Any], Any]  # From a dataset of float vectors, and a fed scalar, to another such.


def _flat(data: Any) -> Any:
    return data.map(lambda x: tf.reshape(x, [-1]))


def _batches(d: Draw, data: Any, batch: Callable[[Any, bool], Any]) -> Any:
    """TensorFlow also joins the batch that it drops, and so fails if its shapes differ; tfmini has no need to."""
    drops = d.flag()
    return _flat(batch(data.map(lambda x: tf.pad(x, [[0, 2]])[:2]) if drops else data, drops))


def _padded(d: Draw, data: Any, scale: Any) -> Any:
    shape = d.pick([None], [40])
    return _flat(data.map(lambda x: x[x > 0]).padded_batch(d.integer(1, 3), shape, scale, drop_remainder=d.flag()))


STAGES: dict[str, Stage] = {
    "MapDataset": lambda d, data, scale: data.map(lambda x: x * scale),
    "ParallelMapDatasetV2": lambda d, data, scale: data.map(lambda x: tf.cond(scale > 0, lambda: -x, lambda: x), 2),
    "FilterDataset": lambda d, data, scale: data.filter(lambda x: tf.reduce_sum(x) > scale),
    "TakeWhileDataset": lambda d, data, scale: data.take_while(lambda x: tf.reduce_sum(x) < 3),
    "FlatMapDataset": lambda d, data, scale: data.flat_map(lambda x: Dataset.from_tensor_slices([x, x + scale])),
    "ScanDataset": lambda d, data, scale: data.scan(scale, lambda total, x: (total + tf.reduce_sum(x), x + total)),
    "BatchDatasetV2": lambda d, data, scale: _batches(
        d, data, lambda x, drops: x.batch(d.integer(1 - d.rarely(), 3), drops)
    ),
    "ParallelBatchDataset": lambda d, data, scale: _batches(d, data, lambda x, drops: x.batch(2, drops, 2)),
    "MapAndBatchDataset": lambda d, data, scale: _batches(
        d, data, lambda x, drops: x.apply(v1.data.experimental.map_and_batch(lambda y: y + scale, 2, None, drops))
    ),
    "PaddedBatchDatasetV2": _padded,
    "UnbatchDataset": lambda d, data, scale: _flat(data.unbatch()),
    "TakeDataset": lambda d, data, scale: data.take(d.integer(-1, 4)),
    "SkipDataset": lambda d, data, scale: data.skip(d.integer(-1, 3)),
    "RepeatDataset": lambda d, data, scale: data.repeat(d.integer(-1, 3)).take(9),
    "ConcatenateDataset": lambda d, data, scale: data.concatenate(data.take(2)),
    "ZipDataset": lambda d, data, scale: Dataset.zip((data, data.skip(1))).map(lambda a, b: a + tf.reduce_sum(b)),
    "RangeDataset": lambda d, data, scale: Dataset.zip(
        (Dataset.range(d.integer(-2, 2), d.integer(-9, 9), d.pick(1, 3, -2)), data)
    ).map(lambda i, x: x + tf.cast(i, x.dtype)),
    "TensorDataset": lambda d, data, scale: _flat(Dataset.from_tensors([scale])).concatenate(data),
    "TensorSliceDataset": lambda d, data, scale: data,
    "PrefetchDataset": lambda d, data, scale: data.prefetch(2),
    "OptionsDataset": lambda d, data, scale: data.with_options(tf.data.Options()),
}


def _joined(data: Any) -> Any:
    return data.reduce(tf.zeros([0]), lambda head, x: tf.concat([head, x, [100.0]], 0))


def _by_iterator(read: Callable[[Any], Any]) -> Callable[[Any], Any]:
    @tf.function(autograph=False)
    def first_two(data: Any) -> Any:
        iterator = iter(data)
        return [read(iterator), read(iterator)]

    return first_two


def _or_nothing(iterator: Any) -> Any:
    element = iterator.get_next_as_optional()
    return tf.cond(element.has_value(), element.get_value, lambda: tf.zeros([0]))


def _by_handle(data: Any) -> Any:
    iterator = v1.data.make_initializable_iterator(data)
    with tf.control_dependencies([iterator.initializer]):
        handle = tf.identity(iterator.string_handle())
    return v1.data.Iterator.from_string_handle(handle, tf.float32).get_next()


ENDS: dict[str, Callable[[Any], Any]] = {
    "ReduceDataset": _joined,
    "DatasetCardinality": lambda data: data.cardinality(),
    "DatasetToSingleElement": lambda data: data.take(1).get_single_element(),
    "IteratorGetNext": lambda data: _by_iterator(next)(data),
    "IteratorGetNextAsOptional": lambda data: _by_iterator(_or_nothing)(data),
    "IteratorFromStringHandleV2": _by_handle,
}


@draws(" ".join([*STAGES, *ENDS]), golden=2, golden_bytes=12000)
def pipeline(d: Draw) -> Case:
    feeds = {"x:0": d.tensor([d.dim(0, 6), d.dim(1, 3)]), "scale:0": d.tensor([])}
    names = [d.pick(*STAGES) for _ in range(d.integer(0, 1 if d.small else 3))]
    names.insert(d.integer(0, len(names)), d.op if d.op in STAGES else d.pick(*STAGES))
    with tf.Graph().as_default() as graph:
        scale = v1.placeholder(tf.float32, [], "scale")
        data = Dataset.from_tensor_slices(v1.placeholder(tf.float32, [None, None], "x"))
        for name in names:
            data = STAGES[name](d, data, scale)
        results = tf.nest.flatten(ENDS.get(d.op, _joined)(data))
    return Case(graph.as_graph_def(), feeds, [result.name for result in results])


@draws("OneShotIterator", golden=2, golden_bytes=6000)
def one_shot(d: Draw) -> Case:
    with tf.Graph().as_default() as graph:
        data = Dataset.from_tensor_slices(d.tensor([d.dim(0, 4), 2])).batch(d.integer(1, 3))
        result = v1.data.make_one_shot_iterator(data).get_next() * v1.placeholder(tf.float32, [], "scale")
    return Case(graph.as_graph_def(), {"scale:0": d.tensor([])}, [result.name])
