"""The formulas that the optimiser turns into single steps, as TensorFlow, Keras and well-known models spell them."""

from __future__ import annotations

import math
from typing import Any, Callable

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tools.differential.draws import Case, Draw, draws

Function = Callable[..., Any]


def _traced(d: Draw, function: Function, *feeds: np.ndarray) -> Case:
    """Up to two leading dimensions of the inputs are left open."""
    unknown = d.integer(0, 2)
    shapes = [[None if axis < min(unknown, x.ndim - 1) else dim for axis, dim in enumerate(x.shape)] for x in feeds]
    specs = [tf.TensorSpec(shape, x.dtype, f"x{i}") for i, (shape, x) in enumerate(zip(shapes, feeds))]
    frozen = convert_variables_to_constants_v2(tf.function(function, autograph=False).get_concrete_function(*specs))
    graph = frozen.graph.as_graph_def()
    graph.ClearField("library")
    graph.ClearField("debug_info")
    return Case(graph, {f"x{i}:0": x for i, x in enumerate(feeds)}, [frozen.outputs[0].name])


def _with_weights(d: Draw, layer: Any, *inputs: np.ndarray) -> Any:
    layer(*inputs)
    layer.set_weights([d.tensor(list(weight.shape), low=-1, high=1) for weight in layer.weights])
    return layer


def _size(d: Draw, low: int = 1) -> int:
    return d.integer(low, 4) if d.small else d.pick(d.integer(low, 5), 4 * d.integer(1, 10), d.integer(low, 150))


def _rows(d: Draw) -> np.ndarray:
    """No two elements are equal, since the variance of equal ones is nothing but rounding."""
    shape = [*d.integers(d.integer(0, 1), 1, 3), d.integer(1, 3), _size(d), _size(d, 4)]
    return d.rng().normal(0.3, 1, shape).astype(np.float32)


_SLOPE = math.sqrt(2 / math.pi)
_ACTIVATIONS: dict[str, list[Function]] = {
    "GeluTanh": [
        lambda x: tf.nn.gelu(x, approximate=True),
        lambda x: x * (0.5 * (1.0 + tf.tanh(_SLOPE * (x + 0.044715 * tf.pow(x, 3))))),
        lambda x: 0.5 * x * (1.0 + tf.tanh(x * 0.7978845608 * (1.0 + 0.044715 * x * x))),
    ],
    "GeluErf": [
        tf.nn.gelu,
        lambda x: keras.activations.gelu(x),
        lambda x: x * (0.5 * (1.0 + tf.math.erf(x / tf.sqrt(2.0)))),
    ],
    "Swish": [tf.nn.swish, lambda x: keras.activations.silu(x), lambda x: tf.sigmoid(x) * x],
    "HardSwish": [
        lambda x: keras.activations.hard_silu(x),
        lambda x: x * tf.nn.relu6(x + 3.0) * (1.0 / 6.0),
        lambda x: x * (keras.layers.ReLU(6.0)(x + 3.0) / 6.0),
    ],
}


@draws(list(_ACTIVATIONS), golden=5, golden_bytes=3000)
def activation(d: Draw) -> Case:
    x = d.tensor([_size(d), _size(d)], low=-5, high=5)
    x[0, 0] = 2
    function = d.pick(*_ACTIVATIONS[d.op])
    return _traced(d, function, x)


def _keras2_layer_norm(x: Any, first: int, gain: np.ndarray, offset: np.ndarray) -> Any:
    shape, rows, length = tf.shape(x), 1, 1
    for axis in range(len(x.shape)):
        if axis < first:
            rows = rows * shape[axis]
        else:
            length = length * shape[axis]
    flat = tf.reshape(x, [1, rows, length, 1])
    y = tf.compat.v1.nn.fused_batch_norm(flat, tf.ones([rows]), tf.zeros([rows]), epsilon=1e-3, data_format="NCHW")[0]
    return tf.reshape(y, shape) * gain + offset


@draws("LayerNorm", golden=16, golden_bytes=7000)
def layer_norm(d: Draw) -> Case:
    x = _rows(d)
    first = x.ndim - d.pick(1, 1, 2)
    axes = [axis - d.pick(0, x.ndim) for axis in range(first, x.ndim)]
    gain, offset = (d.tensor(list(x.shape[-1:])) for _ in range(2))

    def mean(values: Any) -> Any:
        return tf.reduce_mean(values, axes, keepdims=True)

    def contrib(x: Any) -> Any:
        return tf.nn.batch_normalization(x, *tf.nn.moments(x, axes, keepdims=True), offset, gain, 1e-12)

    def keras3() -> Function:
        layer = keras.layers.LayerNormalization(x.ndim - 1, center=d.flag(), scale=d.flag(), name="norm")
        return _with_weights(d, layer, x)

    spellings: list[Callable[[], Function]] = [
        lambda: contrib,
        keras3,
        lambda: lambda x: _keras2_layer_norm(x, first, gain, offset),
        lambda: lambda x: (x - mean(x)) * tf.math.rsqrt(mean(tf.square(x - mean(x))) + 1e-5) * gain + offset,
        lambda: lambda x: offset + gain * ((x - mean(x)) / tf.sqrt(1e-6 + mean((x - mean(x)) ** 2))),
        lambda: lambda x: gain * (x * tf.math.rsqrt(mean(tf.square(x)) + 1e-6)),
    ]
    function = d.pick(*spellings)()
    return _traced(d, lambda x: function(x), x)


def _masking(d: Draw) -> Function:
    """Takes the scores, and flags that broadcast to them."""
    return d.pick(
        lambda scores, flags: scores + (1.0 - tf.cast(flags, tf.float32)) * -10000.0,
        lambda scores, flags: scores,
        lambda scores, flags: tf.where(flags, scores, -np.inf),
        lambda scores, flags: tf.where(~flags, -1e9, scores),
        lambda scores, flags: scores * tf.cast(flags, tf.float32) - 1e4 * (1 - tf.cast(flags, tf.float32)),
    )


def _flags(d: Draw, shape: list[int]) -> np.ndarray:
    """The last key is always allowed."""
    flags = d.rng().random(shape) < d.pick(0.7, 0.01)
    flags[..., -1] = True
    return flags


@draws("Attention", golden=16, golden_bytes=9000)
def projected_attention(d: Draw) -> Case:
    batch, heads, size, features = d.integer(1, 2), d.integer(1, 3), _size(d), d.integer(2, 4)
    x, other = (d.tensor([batch, _size(d), features], low=-1, high=1) for _ in range(2))
    crosses, one_product, masking = d.flag(0.3), d.flag(0.3), _masking(d)
    flags = _flags(d, [batch, d.pick(1, heads), d.pick(1, x.shape[1]), (other if crosses else x).shape[1]])
    weights = [d.tensor([features, heads * size], low=-1, high=1) for _ in range(3)]
    biases = [d.tensor([heads * size], low=-1, high=1) for _ in range(3)]
    transposes_keys, scales_queries = d.flag(), d.flag()

    def attend(x: Any, other: Any, flags: Any) -> Any:
        sources = [x, other, other] if crosses else [x, x, x]
        if one_product and not crosses:
            projected = tf.split(x @ np.concatenate(weights, 1), 3, axis=2)
        else:
            projected = [tf.tensordot(y, w, 1) + b for y, w, b in zip(sources, weights, biases)]
        q, k, v = (tf.reshape(y, [tf.shape(x)[0], -1, heads, size]) for y in projected)
        q, v = tf.transpose(q, [0, 2, 1, 3]), tf.transpose(v, [0, 2, 1, 3])
        k = tf.transpose(k, [0, 2, 3, 1] if transposes_keys else [0, 2, 1, 3])
        scores = tf.matmul(q * size**-0.5 if scales_queries else q, k, transpose_b=not transposes_keys)
        scores = masking(scores if scales_queries else scores / math.sqrt(size), flags)
        return tf.reshape(tf.transpose(tf.nn.softmax(scores) @ v, [0, 2, 1, 3]), [-1, heads * size])

    return _traced(d, attend, x, other, flags)


@draws("Attention")
def einsum_attention(d: Draw) -> Case:
    batch, heads, queries, keys, depth = d.integer(1, 2), d.integer(1, 3), _size(d), _size(d), _size(d)
    q, k, v = (
        d.tensor([batch, n, heads, m], low=-1, high=1) for n, m in [(queries, depth), (keys, depth), (keys, _size(d))]
    )
    masking, result = _masking(d), d.pick("acbe", "abec")

    def attend(q: Any, k: Any, v: Any, flags: Any) -> Any:
        scores = masking(tf.einsum("aecd,abcd->acbe", k, q * depth**-0.5), flags)
        return tf.einsum(f"acbe,aecd->{result.replace('e', 'd')}", tf.nn.softmax(scores), v)

    return _traced(d, attend, q, k, v, _flags(d, [d.pick(1, queries), keys]))


@draws("Attention")
def keras_attention(d: Draw) -> Case:
    batch, features = d.integer(1, 2), d.integer(2, 4)
    x, other = (d.tensor([batch, _size(d), features], low=-0.5, high=0.5) for _ in range(2))
    layer = keras.layers.MultiHeadAttention(d.integer(1, 3), _size(d), dropout=d.pick(0.0, 0.1), name="mha")
    _with_weights(d, layer, x, other)
    flags = _flags(d, [batch, x.shape[1], other.shape[1]])
    if d.flag():
        return _traced(d, lambda x, other, flags: layer(x, other, attention_mask=flags), x, other, flags)
    return _traced(d, lambda x: layer(x, x), x)


@draws("CausalAttention", golden=10, golden_bytes=9000)
def causal_attention(d: Draw) -> Case:
    length = d.integer(2, 5) if d.small else d.pick(d.integer(2, 9), d.integer(10, 300))
    x = d.tensor([d.integer(1, 2), length, d.integer(2, 4)], low=-0.5, high=0.5)
    if d.flag(0.25):
        layer = _with_weights(d, keras.layers.MultiHeadAttention(d.integer(1, 3), _size(d), name="mha"), x, x)
        return _traced(d, lambda x: layer(x, x, use_causal_mask=True), x)
    lower, upper, shift = d.pick(-1, -1, 1, length // 2), d.pick(0, 0, 1, -1), d.pick(0, 0, 2)
    if d.small:  # A wider band may pass an open length, which is an error that has to stay.
        lower, upper = -1, 0
    visible = d.pick(
        lambda n: tf.cast(tf.linalg.band_part(tf.ones([n, n]), lower, upper), tf.bool),
        lambda n: tf.range(shift, n + shift)[:, None] >= tf.range(n),
        lambda n: ~(tf.range(n)[None, :] < tf.range(n)[:, None]),
        lambda n: tf.cumsum(tf.ones([1, n, n], tf.int32), axis=1) >= tf.cumsum(tf.ones([1, n, n], tf.int32), axis=2),
    )
    masking = _masking(d)

    def attend(x: Any) -> Any:
        return tf.nn.softmax(masking(tf.matmul(x, x * 3, transpose_b=True), visible(tf.shape(x)[1]))) @ tf.tanh(x)

    return _traced(d, attend, x)


@draws("DilatedConvolution", golden=12, golden_bytes=9000)
def dilated_convolution(d: Draw) -> Case:
    """As TensorFlow writes it, around SpaceToBatchND."""
    rank = d.pick(1, 1, 2, 2, 3)
    taps, rates, padding = d.integers(rank, 1, 3), d.integers(rank, 1, 2 if d.small else 4), d.pick("SAME", "VALID")
    sizes = [(count - 1) * rate + d.integer(1, 2 if d.small else 9) for count, rate in zip(taps, rates)]
    x = d.tensor([d.integer(1, 2), *sizes, d.integer(1, 2) if d.small else d.pick(1, 3, 16, 20)], low=-1, high=1)
    is_depthwise, is_causal = rank == 2 and d.flag(0.3), padding == "VALID" and d.flag()
    weights = d.tensor([*taps, x.shape[-1], 1 if is_depthwise else d.integer(1, 3)], low=-1, high=1)
    convolve = tf.nn.depthwise_conv2d if is_depthwise else tf.nn.convolution
    finish = d.pick(tf.identity, tf.nn.relu, lambda y: tf.tanh(y + 0.5) * tf.sigmoid(y))

    def layer(x: Any) -> Any:
        if is_causal:
            x = tf.pad(x, [[0, 0], *([(count - 1) * rate, 0] for count, rate in zip(taps, rates)), [0, 0]])
        strides = [1] * (rank + 2)
        return finish(
            tf.nn.with_space_to_batch(
                x, rates, padding, lambda x, _, padding: convolve(x, weights, strides, padding), weights.shape
            )
        )

    return _traced(d, layer, x)


@draws("DenseOfAnyRank", golden=10, golden_bytes=5000)
def dense_of_any_rank(d: Draw) -> Case:
    x = d.tensor([d.integer(1, 2), _size(d), d.integer(1, 3), _size(d)], low=-1, high=1)
    heads, depth, width = x.shape[2], x.shape[3], _size(d, 2)
    shapes = [[depth, width], [width, depth], [heads, depth, width], [depth, 2, width]]
    plain, turned, merging, splitting = (d.tensor(shape, low=-1, high=1) for shape in shapes)
    product, result = d.pick(
        (lambda x: tf.tensordot(x, plain, 1), [heads, width]),
        (lambda x: x @ plain, [heads, width]),
        (lambda x: tf.matmul(x, turned, transpose_b=True), [heads, width]),
        (lambda x: tf.einsum("...c,dc->...d", x, turned), [heads, width]),
        (lambda x: tf.einsum("abcd,cde->abe", x, merging), [width]),
        (lambda x: tf.einsum("abcd,def->abcef", x, splitting), [heads, 2, width]),
    )
    splits = len(result) == 3
    bias, finish = d.tensor(result[-2:] if splits else [width]), d.pick(tf.nn.relu, tf.nn.gelu, tf.identity)
    if splits or d.flag():
        return _traced(d, lambda x: finish(product(x) + bias), x)
    residual = d.tensor(d.pick([*x.shape[:2], *result], [2, 1, 1, 1, width]))
    return _traced(d, lambda x, residual: finish(tf.nn.bias_add(product(x), bias) + residual), x, residual)


_UNARY = [
    "Abs",
    "Elu",
    "Erf",
    "Erfc",
    "Neg",
    "Relu",
    "Relu6",
    "Selu",
    "Sigmoid",
    "Softplus",
    "Square",
    "Tanh",
    "LeakyRelu",
]
_OF_POSITIVE = ["Log", "Log1p", "Reciprocal", "Rsqrt", "Sqrt"]
_BINARY = ["AddV2", "Sub", "Mul", "Minimum", "Maximum", "SquaredDifference"]


@draws("Chain", golden=12, golden_bytes=3000)
def chain(d: Draw) -> Case:
    g = d.graph()
    shape = [_size(d) for _ in range(d.integer(0, 3))]
    values = [g.feed(d.tensor(d.broadcastable(shape), low=-1, high=1))]
    if d.flag(0.2):
        values.append(g.Floor(values[0]))
    for _ in range(d.integer(2, 7 if d.small else 20)):
        x, kind = values[-1], d.integer(0, 5)
        if kind == 0:
            y = g.op(d.pick(*_UNARY), x)
        elif kind == 1:
            y = g.op(d.pick(*_OF_POSITIVE), g.Exp(g.Tanh(x)))
        elif kind == 2:
            y = g.RealDiv(d.pick(*values), g.AddV2(g.Square(x), 1.0))
        else:
            fresh = d.tensor(d.pick(shape, [], d.broadcastable(shape)), low=-1, high=1)
            other = d.pick(*values) if kind == 3 else fresh
            y = g.Tanh(g.op(d.pick(*_BINARY), *d.pick([x, other], [other, x])))
        values.append(y)
    return g.fetch(g.AddV2(values[-1], 1.0))
