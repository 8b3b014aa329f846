"""The gradient ops that saliency maps and force fields reach, beyond those that lie beside their forward ops."""

from __future__ import annotations

import tensorflow as tf

from tools.differential.draws import Case, Draw, draws
from tools.differential.draws.image import KERNELS, image_shape, resize_mode
from tools.differential.draws.nn import Windows, channel_count, spatial_rank, window_inputs

FLOAT = tf.float32


@draws("LRNGrad", golden=4)
def lrn(d: Draw) -> Case:
    g, shape = d.graph(), d.shape(4, low=1)
    attrs = d.attrs(
        depth_radius=d.integer(0, 5), bias=d.pick(1.0, 2.5), alpha=d.pick(1.0, 0.01), beta=d.pick(0.5, 0.75)
    )
    x = g.input(d.tensor(shape))
    return g.fetch(g.LRNGrad(d.tensor([shape[0] + d.rarely(), *shape[1:]]), x, g.LRN(x, **attrs), **attrs))


@draws("MaxPool3DGrad MaxPool3DGradGrad MaxPoolGradGrad MaxPoolGradGradV2 MaxPoolGradWithArgmax", golden=4)
def max_pool(d: Draw) -> Case:
    rank = spatial_rank(d)
    g, w, channels = d.graph(), Windows(d, rank), channel_count(d)
    if w.batch == 0 or (rank == 3 and w.padding == "SAME" and w.strides != [1] * 3):
        d.reject()
    x, attrs = g.input(d.distinct(w.input_shape(channels), FLOAT)), w.attrs(d)
    window = {"ksize": [1, *w.sizes, 1], "strides": [1, *w.strides, 1], "padding": w.padding}
    gradient = d.tensor(w.input_shape(channels) if "GradGrad" in d.op else w.output_shape(channels))
    if d.op.endswith("Argmax"):
        attrs |= d.attrs("include_batch_in_index")
        return g.fetch(g.op(d.op, x, gradient, g.MaxPoolWithArgmax(x, **attrs)[1], **attrs))
    if d.op.endswith("V2"):
        attrs.pop("strides", None)
    pooled = g.op("MaxPool3D" if rank == 3 else "MaxPool", x, **window)
    return g.fetch(g.op(d.op, x, pooled, gradient, *window_inputs(d, w), **attrs))


@draws("Dilation2DBackpropInput Dilation2DBackpropFilter", golden=4)
def dilation(d: Draw) -> Case:
    w, channels = Windows(d, 2, dilated=True), channel_count(d)
    if w.padding == "SAME" and any(length < step for length, step in zip(w.inputs, w.dilations)):
        d.reject()
    x, weights = d.tensor(w.input_shape(channels)), d.tensor([*w.sizes, channels])
    return d.call(x, weights, d.tensor(w.output_shape(channels + d.rarely())), **w.attrs(d))


@draws("ResizeBicubicGrad ScaleAndTranslateGrad", golden=5)
def resize(d: Draw) -> Case:
    shape = [d.dim(1, 2), *image_shape(d)[1:]]
    gradient = d.tensor([shape[0], d.dim(1, 12), d.dim(1, 12), shape[3]])
    if d.op == "ResizeBicubicGrad":
        return d.call(gradient, d.tensor(shape), **resize_mode(d))
    scale, translation = [d.real(0.3, 3), d.real(0.3, 3)], [d.real(-2, 2), d.real(-2, 2)]
    return d.call(gradient, d.tensor(shape), scale, translation, kernel_type=d.pick(*KERNELS), antialias=d.flag())


@draws("CropAndResizeGradImage CropAndResizeGradBoxes", golden=5)
def crop(d: Draw) -> Case:
    shape, count = d.shape(4, low=1), d.dim(1, 4)
    boxes, images = (
        d.tensor([count, 4], FLOAT, *d.pick((0, 1), (-0.5, 1.5))),
        d.indices([count], shape[0] + 3 * d.rarely()),
    )
    gradient = d.tensor([count, d.dim(1), d.dim(1), shape[3]])
    if d.op.endswith("Boxes"):
        return d.call(gradient, d.tensor(shape), boxes, images)
    return d.call(gradient, boxes, images, shape, T=FLOAT, **d.attrs("method"))


@draws(
    "FakeQuantWithMinMaxArgsGradient FakeQuantWithMinMaxVarsGradient FakeQuantWithMinMaxVarsPerChannelGradient",
    golden=4,
)
def fake_quant(d: Draw) -> Case:
    shape = d.shape((1, 4), low=1)
    each = shape[-1:] if "PerChannel" in d.op else []
    low, high = d.tensor(each, FLOAT, -2, 0.2), d.tensor(each, FLOAT, 0.3, 2)
    inputs, attrs = [d.tensor(shape), d.tensor(shape)], d.attrs("narrow_range", num_bits=d.pick(8, 2, 16))
    if d.has("min"):
        return d.call(*inputs, min=float(low), max=float(high), **attrs)
    return d.call(*inputs, *((low * 0, high * 0) if d.flag(0.1) else (low, high)), **attrs)


@draws(
    " ".join(f"SparseSegment{kind}Grad{version}" for kind in ("Sum", "Mean", "SqrtN") for version in ("", "V2")),
    golden=3,
)
def sparse_segments(d: Draw) -> Case:
    shape, rows, count = d.shape((1, 3), low=1), d.dim(1), d.dim(1, 9)
    segments = d.indices([count], shape[0])
    segments.sort()
    return d.call(d.tensor(shape), d.indices([count], rows, d.dtype("Tidx")), segments, rows)


@draws("LSTMBlockCellGrad BlockLSTMGrad BlockLSTMGradV2", golden=4, golden_bytes=5000)
def lstm(d: Draw) -> Case:
    batch, features, units = d.dim(1, 9), d.dim(1, 20), d.dim(1, 20)
    steps = [] if d.op == "LSTMBlockCellGrad" else [d.dim(1, 5)]
    shapes = [[*steps, batch, features], [batch, units], [batch, units], [features + units, 4 * units]]
    shapes += [[units]] * 3 + [[4 * units]] + [[*steps, batch, units]] * (8 + len(steps))
    length = [d.integer(1, size) for size in steps]
    return d.call(*length, *(d.tensor(shape, FLOAT, 0, 0.6) for shape in shapes), **d.attrs("use_peephole"))


@draws("GRUBlockCellGrad", golden=3, golden_bytes=3000)
def gru(d: Draw) -> Case:
    batch, features, units = d.dim(1, 9), d.dim(1, 20), d.dim(1, 20)
    shapes = [[batch, features], [batch, units], [features + units, 2 * units], [features + units, units]]
    shapes += [[2 * units], [units], *[[batch, units]] * 3, [batch + d.rarely(), units]]
    return d.call(*(d.tensor(shape, FLOAT, -1, 1) for shape in shapes))


@draws("ControlTrigger", golden=3, golden_bytes=40000)
def gradient_of_a_loop(d: Draw) -> Case:
    """TensorFlow 1 waits with it for the values that the backward loop needs, also those from a branch."""
    v1, x, count = tf.compat.v1, d.tensor(d.shape(1, low=1), FLOAT, -1, 1), d.integer(0, 4)
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            start = v1.placeholder(FLOAT, [None], "x")

            def step(i: tf.Tensor, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
                return i + 1, v1.cond(i % 2 > 0, lambda: tf.sin(y) * start, lambda: tf.tanh(y))

            slope = tf.gradients(v1.while_loop(lambda i, _: i < count, step, (0, start))[1], start)[0]
    finally:
        v1.enable_control_flow_v2()
    return Case(graph.as_graph_def(), {"x:0": x}, [slope.name])
