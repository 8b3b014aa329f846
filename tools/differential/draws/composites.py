"""Ops that TensorFlow 2.19 cannot run on a CPU without XLA, oneDNN or contrib. Plain ops give their answers."""

from __future__ import annotations

from typing import Any

import numpy as np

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
