"""TensorFlow's Xla ops, which it runs only under jit_compile. tools/differential/jax_golden.py covers StableHLO."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2 as numbers

from tools.differential.draws import Case, Draw, array, draws

SCALAR = tf.TensorSpec([], tf.float32)


def _compiled(d: Draw, function: Callable[..., Any], *inputs: np.ndarray) -> Case:
    """All inputs are fed, with only their rank known to the graph in half of the draws."""
    expected = tf.nest.flatten(tf.function(function, jit_compile=True, autograph=False)(*inputs))
    has_shapes = d.flag()
    with tf.Graph().as_default() as graph:
        fed = [
            tf.compat.v1.placeholder(x.dtype, x.shape if has_shapes or x.dtype.kind == "i" else [None] * x.ndim)
            for x in inputs
        ]
        results = tf.nest.flatten(function(*fed))
    g = d.graph()
    case = Case(graph.as_graph_def(), {slot.name: x for slot, x in zip(fed, inputs)}, [y.name for y in results])
    return case.answered_by(g.fetch([g.const(y.numpy()) for y in expected]))


def _reducer(d: Draw) -> tuple[Any, float]:
    combine, initial = d.pick((tf.add, 0.0), (tf.maximum, -np.inf), (tf.minimum, np.inf))
    return tf.function(combine).get_concrete_function(SCALAR, SCALAR), initial


@draws("XlaDynamicSlice XlaDynamicUpdateSlice", weight=2)
def dynamic_slice(d: Draw) -> Case:
    shape, dtype = d.shape((1, 4), low=1), d.pick("float32", "int32", "bool")
    sizes = [d.integer(0 if d.rarely() else 1, size) for size in shape]
    x, corner = d.tensor(shape, dtype), array([d.integer(-2, size + 1) for size in shape], d.pick("int32", "int64"))
    if d.op == "XlaDynamicSlice":
        return _compiled(d, lambda x, at: xla.dynamic_slice(x, at, array(sizes, corner.dtype.name)), x, corner).exact()
    return _compiled(d, xla.dynamic_update_slice, x, d.tensor(sizes, dtype), corner).exact()


@draws("XlaPad", golden=5)
def pad(d: Draw) -> Case:
    shape = d.shape((1, 3), low=2)
    low, high, gaps = (d.integers(len(shape), least, 2) for least in (-1, -1, 0))
    return _compiled(d, lambda x, value: xla.pad(x, value, low, high, gaps), d.tensor(shape), d.tensor([])).exact()


@draws("XlaDotV2", golden=5)
def dot(d: Draw) -> Case:
    batch, depth = d.shape((0, 2), low=1, high=3), d.shape((0, 2), low=1, high=3)
    fields, inputs = {}, []
    for side in ("lhs", "rhs"):
        shape = [*batch, *depth, *d.shape((0, 2), low=1, high=3)]
        order = d.permutation(len(shape))
        inputs.append(d.tensor([shape[axis] for axis in order]))
        fields[f"{side}_batch_dimensions"] = [list(order).index(i) for i in range(len(batch))]
        fields[f"{side}_contracting_dimensions"] = [list(order).index(len(batch) + i) for i in range(len(depth))]
    return _compiled(d, lambda a, b: xla.dot_general(a, b, numbers.DotDimensionNumbers(**fields), use_v2=True), *inputs)


@draws("XlaConvV2", golden=6, golden_bytes=4000)
def convolution(d: Draw) -> Case:
    rank, groups, depth = d.integer(1, 2), d.pick(1, 1, 2), d.integer(1, 2)
    first = d.flag()  # Channels first.
    spatial = list(range(2, rank + 2) if first else range(1, rank + 1))
    channels = 1 if first else rank + 1
    dimensions = numbers.ConvolutionDimensionNumbers(
        input_feature_dimension=channels,
        input_spatial_dimensions=spatial,
        output_feature_dimension=channels,
        output_spatial_dimensions=spatial,
        kernel_spatial_dimensions=range(rank),
        kernel_input_feature_dimension=rank,
        kernel_output_feature_dimension=rank + 1,
    )
    shape = [d.integer(1, 2), *d.integers(rank, 5, 7)]
    shape.insert(channels, groups * depth)
    strides, gaps, dilations = (d.integers(rank, 1, 2) for _ in range(3))
    pads = [d.integers(2, -1, 2) for _ in range(rank)]
    weights = d.tensor([*d.integers(rank, 1, 2), depth, groups * d.integer(1, 2)])
    return _compiled(
        d,
        lambda x: xla.conv(x, weights, strides, pads, gaps, dilations, dimensions, groups, use_v2=True),
        d.tensor(shape),
    )


@draws("XlaReduceWindow", golden=6, golden_bytes=3000)
def reduce_window(d: Draw) -> Case:
    shape, (reducer, initial) = d.shape((1, 4), low=3, high=5), _reducer(d)
    sizes, strides = d.integers(len(shape), 1, 2), d.integers(len(shape), 1, 2)
    pads = [d.integers(2, 0, 1) for _ in shape]
    return _compiled(d, lambda x: xla.reduce_window(x, initial, reducer, sizes, strides, padding=pads), d.tensor(shape))


@draws("XlaReduce", golden=4, golden_bytes=3000)
def reduce(d: Draw) -> Case:
    shape, (reducer, initial) = d.shape((1, 3), low=1), _reducer(d)
    axes = sorted(axis % len(shape) for axis in d.axes(len(shape)))
    return _compiled(d, lambda x: xla.reduce(x, initial, axes, reducer), d.tensor(shape))


@draws("XlaGather", golden=6)
def gather(d: Draw) -> Case:
    shape, batch = d.shape((1, 3), low=1), d.shape((0, 2), low=1, high=3)
    sizes = [d.pick(1, size, d.integer(1, size)) for size in shape]
    collapsed = [axis for axis, size in enumerate(sizes) if size == 1 and d.flag()]
    indexed = list(d.permutation(len(shape)))[: d.integer(1, len(shape))]
    kept = len(shape) - len(collapsed)
    dimensions = numbers.GatherDimensionNumbers(
        offset_dims=sorted(list(d.permutation(kept + len(batch)))[:kept]),
        collapsed_slice_dims=collapsed,
        start_index_map=indexed,
        index_vector_dim=len(batch),
    )
    corners = d.tensor([*batch, len(indexed)], "int32", -1, 5)
    return _compiled(d, lambda x, at: xla.gather(x, at, dimensions, sizes), d.tensor(shape), corners).exact()


@draws("XlaSort XlaKeyValueSort", golden=3)
def sort(d: Draw) -> Case:
    keys = d.distinct(d.shape((1, 2), low=1), "float32")
    if d.op == "XlaSort":
        return _compiled(d, xla.sort, keys).exact()
    return _compiled(d, lambda *pair: list(xla.key_value_sort(*pair)), keys, d.tensor(keys.shape)).exact()


@draws("XlaReducePrecision", golden=4)
def reduce_precision(d: Draw) -> Case:
    exponent, mantissa = d.pick((5, 10), (8, 7), (4, 3), (2, 0))
    return _compiled(d, lambda x: xla.reduce_precision(x, exponent, mantissa), d.tensor(d.shape(), edge=True)).exact()
