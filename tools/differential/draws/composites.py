"""Ops that TensorFlow 2.19 cannot run on a CPU without XLA, oneDNN or contrib. Plain ops give their answers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from tools.differential.draws import Case, Draw, Graph, array, draws
from tools.differential.graph import attr_value

_RGB_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])


def _contrib_node(g: Graph, op: str, inputs: list[Any], **attrs: tuple[str, Any]) -> Case:
    """The first input is fed, and the others are constant. Each attr comes with its kind."""
    names = [g.feed(inputs[0]).node, *(g.const(each).node for each in inputs[1:])]
    g.proto.node.add(name="y", op=op, input=names, attr={name: attr_value(*each) for name, each in attrs.items()})
    return Case(g.proto, g.feeds, ["y:0"])


def _constants(d: Draw, *values: np.ndarray) -> Case:
    g = d.graph()
    return g.fetch([g.const(each) for each in values])


@draws("ApproxTopK")
def approximate_top_k(d: Draw) -> Case:
    shape, largest = d.shape((1, 3), low=1), d.flag()
    x, axis = d.distinct(shape, "float32"), d.axis(len(shape))
    k = d.integer(1, shape[axis])
    order = np.argsort(-x if largest else x, axis).take(range(k), axis)
    case = d.call(x, k=k, reduction_dimension=axis, is_max_k=largest).exact()
    return case.answered_by(_constants(d, np.take_along_axis(x, order, axis), array(order, "int32")))


@draws("AdjustHsvInYiq", golden=4)
def adjust_in_yiq(d: Draw) -> Case:
    images = d.tensor([*d.shape((2, 3), high=4), 3], "float32", 0, 1)
    turn, saturation, value = d.real(-4, 4), d.real(0, 2), d.real(0.5, 2)
    cos, sin = saturation * np.cos(turn), saturation * np.sin(turn)
    change = np.linalg.inv(_RGB_TO_YIQ) @ (value * np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])) @ _RGB_TO_YIQ
    inputs = [images, *(array(each, "float32") for each in (turn, saturation, value))]
    case = _contrib_node(d.graph(), d.op, inputs, T=("type", "float32"))
    return case.answered_by(_constants(d, array(images @ change.T, "float32")))


@draws("FusedConv2DBiasActivation", golden=8)
def conv_bias_activation(d: Draw) -> Case:
    shape, depth, stride, relu = d.shape(4, low=1, high=4), d.dim(1, 3), d.integer(1, 2), d.flag()
    x, weights, bias = d.tensor(shape), d.tensor([*d.integers(2, 1, 3), shape[3], depth]), d.tensor([depth])
    side = d.tensor([shape[0], -(-shape[1] // stride), -(-shape[2] // stride), depth])
    scale, side_scale, strides = d.pick(1.0, 0.5), d.pick(0.0, 1.0, -2.0), [1, stride, stride, 1]
    data_format, order = d.pick(("NHWC", [0, 1, 2, 3]), ("NCHW", [0, 3, 1, 2]))
    filter_format, filter_order = d.pick(("HWIO", [0, 1, 2, 3]), ("OIHW", [3, 2, 0, 1]))
    g = d.graph()
    y = g.AddV2(g.Mul(g.Conv2D(x, weights, strides=strides, padding="SAME"), scale), side * side_scale + bias)
    reference = g.fetch(g.Transpose(g.Relu(y) if relu else y, order))
    inputs = [x.transpose(order), weights.transpose(filter_order), bias]
    inputs += [side.transpose(order) if side_scale else d.tensor([0]), *array([scale, side_scale], "float32")]
    return _contrib_node(
        d.graph(),
        d.op,
        inputs,
        T=("type", "float32"),
        Tbias=("type", "float32"),
        strides=("list(int)", [strides[axis] for axis in order]),
        padding=("string", "SAME"),
        data_format=("string", data_format),
        filter_format=("string", filter_format),
        activation_mode=("string", "Relu" if relu else "None"),
    ).answered_by(reference)


@draws("_FusedConv3D _FusedDepthwiseConv2dNative", golden=4)
def fused_convolution(d: Draw) -> Case:
    plain, rank, activation = d.op.removeprefix("_Fused"), 5 if "3D" in d.op else 4, d.pick("Relu", "Relu6", "Elu")
    x = d.tensor(d.shape(rank, low=2, high=3))
    weights = d.tensor([*d.integers(rank - 2, 1, 2), x.shape[-1], d.dim(1, 2)])
    bias = d.tensor([weights.shape[-1] * (x.shape[-1] if rank == 4 else 1)])
    g, attrs = d.graph(), d.attrs(strides=[1] * rank, padding=d.pick("SAME", "VALID"))
    reference = g.fetch(g.op(activation, g.BiasAdd(g.op(plain, x, weights, **attrs), bias)))
    return d.call(x, weights, [bias], fused_ops=["BiasAdd", activation], **attrs).answered_by(reference)


def _sampled(images: Any, points: Any) -> Any:
    """Each pixel weighs in by a tent around it."""
    flat = tf.reshape(points, [points.shape[0], -1, 2])
    across, down = (
        tf.nn.relu(1 - tf.abs(flat[..., i, None] - tf.range(images.shape[2 - i], dtype=tf.float32))) for i in (0, 1)
    )
    return tf.reshape(tf.einsum("bpx,bpy,byxc->bpc", across, down, images), [*points.shape[:-1], images.shape[3]])


@draws("Resampler Addons>Resampler ResamplerGrad", golden=3)
def resampler(d: Draw) -> Case:
    images = d.tensor(d.shape(4, low=1))
    points = array(d.rng().uniform(-2, 6, [len(images), *d.shape((0, 2), low=1), 2]), "float32")
    inputs = [tf.constant(images), tf.constant(points)]
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        samples = _sampled(*inputs)
    if not d.op.endswith("Grad"):
        return _contrib_node(d.graph(), d.op, [images, points], T=("type", "float32")).answered_by(
            _constants(d, samples.numpy())
        )
    gradient = d.tensor(list(samples.shape))
    case = replace(
        _contrib_node(d.graph(), d.op, [images, points, gradient], T=("type", "float32")), fetches=["y:0", "y:1"]
    )
    return case.answered_by(
        _constants(d, *(each.numpy() for each in tape.gradient(samples, inputs, tf.constant(gradient))))
    )


@draws("ImageConnectedComponents Addons>ImageConnectedComponents", golden=4)
def connected_components(d: Draw) -> Case:
    dtype = d.pick("int32", "bool", "float32", "uint8")
    images = array(d.indices(d.shape(3, low=1, high=9), 3), dtype)
    labels, before = np.arange(1, images.size + 1).reshape(images.shape), np.zeros(images.shape, int)
    while not np.array_equal(labels, before):  # Each label spreads to its equal neighbours, and the least wins.
        before = labels.copy()
        for a, b in (np.s_[:, 1:], np.s_[:, :-1]), (np.s_[:, :, 1:], np.s_[:, :, :-1]):
            for to, source in (a, b), (b, a):
                labels[to] = np.where(images[to] == images[source], np.minimum(labels[to], labels[source]), labels[to])
    return _contrib_node(d.graph(), d.op, [images], dtype=("type", dtype)).answered_by(
        _constants(d, array(labels * (images != 0), "int64"))
    )


@draws("CompareAndBitpack", golden=4)
def compare_and_bitpack(d: Draw) -> Case:
    dtype = d.pick("float32", "int32", "int8")
    x, threshold = d.tensor([*d.shape((0, 2)), 8 * d.dim(1, 3)], dtype), d.tensor([], dtype)
    return _contrib_node(d.graph(), d.op, [x, threshold], T=("type", dtype)).answered_by(
        _constants(d, np.packbits(x > threshold, -1))
    )
