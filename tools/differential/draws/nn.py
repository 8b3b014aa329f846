"""Convolutions, pools, normalisations and softmaxes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import tensorflow as tf

from tools.differential.draws import Case, Difference, Draw, DType, array, draws

DEPTHWISE_DILATES = Difference(
    "DepthwiseConv2dNative DepthwiseConv2dNativeBackpropInput DepthwiseConv2dNativeBackpropFilter",
    "Dilations are applied, as the op's definition says; TensorFlow's plain CPU kernels refuse or ignore them.",
)
BEYOND_CPU = Difference(
    "Conv2DBackpropInput Conv2DBackpropFilter FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3",
    "Dilated gradients, and channels-first gradients outside training, are computed; TensorFlow's CPU refuses them.",
)
SKIPPING_WINDOWS = Difference(
    "Conv Conv3D AvgPool3D MaxPool3D ExtractVolumePatches",
    "With SAME padding and a stride at least 2 beyond the window, 3-D windows start at element 0, as in 2-D and on "
    "oneDNN; TensorFlow's Eigen kernels pad by a negative amount and start later.",
)
EMPTY_BATCH = Difference(
    "MaxPoolWithArgmax DepthwiseConv2dNativeBackpropFilter FusedBatchNormGradV3",
    "An empty input gives empty outputs and zero gradients; TensorFlow refuses it, leaves the gradient unset, or "
    "drops a dimension.",
)
NAN_IN_VOLUME = Difference(
    "MaxPool3D",
    "A NaN is passed over, as in MaxPool; in TensorFlow it hides whatever came before it in the window.",
)
INFINITE_WINDOW = Difference(
    "MaxPool MaxPoolV2 MaxPool3D",
    "In 16-bit floats, a window of nothing but minus infinity and NaN gives minus infinity, not the lowest number.",
)
MISSED_WINDOW = Difference(
    "Dilation2D",
    "In 16-bit floats, a dilated window that lies wholly in the padding gives minus infinity, not the lowest number.",
)


class Windows:
    """The spatial sizes and attrs of a sliding window. `outputs` follows from the rest."""

    def __init__(self, d: Draw, rank: int, *, dilated: bool = False, square_strides: bool = False) -> None:
        self.padding = d.attr("padding")
        self.sizes = d.integers(rank, 1, 2 if d.small and rank == 3 else 3 if d.small else 4)
        self.strides = [d.integer(1, 3)] * rank if square_strides else d.integers(rank, 1, 3)
        self.dilations = d.integers(rank, 1, 3) if dilated and d.flag(0.4) else [1] * rank
        explicit = self.padding == "EXPLICIT"
        self.pads = [d.integers(2, 0, size - 1) if explicit else [0, 0] for size in self.sizes]
        self.inputs: list[int] = []
        self.outputs: list[int] = []
        for size, stride, dilation, pads in zip(self.sizes, self.strides, self.dilations, self.pads):
            extent = 1 if self.padding == "SAME" else (size - 1) * dilation + 1 - sum(pads)
            length = max(extent, 1) - 1 + d.dim(1, 33 if rank == 2 else 9)
            self.inputs.append(length)
            self.outputs.append((length - extent) // stride + 1)
            unread = length - (self.outputs[-1] - 1) * stride - size
            if d.op in SKIPPING_WINDOWS.ops.split():
                d.known(SKIPPING_WINDOWS, rank == 3 and self.padding == "SAME" and unread >= 2)
        self.batch = d.dim(0, 2 if d.small else 3)
        d.known(EMPTY_BATCH, self.batch == 0 and d.op in EMPTY_BATCH.ops.split())

    def attrs(self, d: Draw) -> dict[str, Any]:
        window, dilations = [1, *self.sizes, 1], [1, *self.dilations, 1]
        pads = [0, 0, *(pad for pair in self.pads for pad in pair), 0, 0] if self.padding == "EXPLICIT" else []
        return d.attrs(
            strides=[1, *self.strides, 1],
            padding=self.padding,
            explicit_paddings=pads,
            ksize=window,
            ksizes=window,
            dilations=dilations,
            rates=dilations,
        )

    def is_dilated(self) -> bool:
        return max(self.dilations) > 1

    def input_shape(self, channels: int) -> list[int]:
        return [self.batch, *self.inputs, channels]

    def output_shape(self, channels: int) -> list[int]:
        return [self.batch, *self.outputs, channels]


def spatial_rank(d: Draw) -> int:
    return 3 if "3D" in d.op or "Volume" in d.op else 2


def channel_count(d: Draw) -> int:
    return d.dim(1, 2 if d.small else 33)


def summand(d: Draw, shape: list[int], dtype: DType) -> np.ndarray:
    """TensorFlow rounds each partial sum of 16-bit floats and tfmini only the last, so those get small whole values."""
    if dtype in (tf.float16, tf.bfloat16):
        return array(d.tensor(shape, tf.int32, -1, 1), dtype)
    return d.tensor(shape, dtype, *((-1, 1) if dtype.is_floating else (-9, 9)))


@draws("Conv2D Conv3D", weight=2, golden=14)
def convolution(d: Draw) -> Case:
    dtype, rank = d.dtype(), spatial_rank(d)
    w = Windows(d, rank, dilated=rank == 2)
    groups = d.pick(1, 1, 2, 3) if rank == 2 else 1
    channels, outputs = channel_count(d), channel_count(d)
    x = summand(d, w.input_shape(channels * groups), dtype)
    taken = channels * groups + 1 if d.rarely() else channels
    return d.call(x, summand(d, [*w.sizes, taken, outputs * groups], dtype), **w.attrs(d))


@draws("Conv")
def general_convolution(d: Draw) -> Case:
    dtype, rank = d.dtype(), d.pick(2, 3)
    w = Windows(d, rank, dilated=rank == 2)
    if rank == 3 and w.padding == "EXPLICIT":
        d.reject("TensorFlow's shape rule refuses explicit padding in 3-D")
    batch, channels = d.integers(d.integer(1, 2), 1, 2), channel_count(d)
    x = summand(d, [*batch, *w.inputs, channels], dtype)
    weights = summand(d, [*w.sizes, channels, channel_count(d)], dtype)
    return d.call(x, weights, batch_dims=len(batch), **w.attrs(d))


@draws("DepthwiseConv2dNative", weight=2, golden=12)
def depthwise(d: Draw) -> Case:
    dtype, w, channels = d.dtype(), Windows(d, 2, dilated=d.flag(0.2), square_strides=True), channel_count(d)
    d.known(DEPTHWISE_DILATES, w.is_dilated())
    weights = summand(d, [*w.sizes, channels + d.rarely(), d.integer(1, 3)], dtype)
    return d.call(summand(d, w.input_shape(channels), dtype), weights, **w.attrs(d))


@draws("Conv2DBackpropInput Conv2DBackpropFilter DepthwiseConv2dNativeBackpropInput")
@draws("DepthwiseConv2dNativeBackpropFilter Conv3DBackpropInput Conv3DBackpropInputV2")
@draws("Conv3DBackpropFilter Conv3DBackpropFilterV2")
def convolution_gradient(d: Draw) -> Case:
    dtype, is_depthwise = d.dtype(), "Depthwise" in d.op
    w = Windows(d, spatial_rank(d), dilated="3D" not in d.op and d.flag(0.2), square_strides=is_depthwise)
    d.known(DEPTHWISE_DILATES if is_depthwise else BEYOND_CPU, w.is_dilated())
    channels, outputs = channel_count(d), d.integer(1, 3) if is_depthwise else channel_count(d)
    input_shape, filter_shape = w.input_shape(channels), [*w.sizes, channels, outputs]
    gradient_shape = w.output_shape(outputs * channels if is_depthwise else outputs)
    gradient_shape[1] += d.rarely() and w.batch > 0
    x: Any = summand(d, input_shape, dtype)
    weights: Any = summand(d, filter_shape, dtype)
    if d.op not in ("Conv3DBackpropInput", "Conv3DBackpropFilter"):
        if "Filter" in d.op:
            weights = filter_shape
        else:
            x = w.inputs if d.op == "Conv2DBackpropInput" and d.flag(0.2) else input_shape
    return d.call(x, weights, summand(d, gradient_shape, dtype), **w.attrs(d), **d.attrs("Tshape"))


def window_inputs(d: Draw, w: Windows) -> list[list[int]]:
    return [[1, *w.sizes, 1], [1, *w.strides, 1]] if d.op.endswith("V2") else []


@draws("MaxPool MaxPoolV2 MaxPool3D MaxPoolWithArgmax", weight=2, golden=10)
def max_pool(d: Draw) -> Case:
    w = Windows(d, spatial_rank(d))
    shape = w.input_shape(channel_count(d))
    x = d.tensor(shape[1:] if d.rarely() else shape, d.dtype(), edge=True)
    d.known(
        INFINITE_WINDOW,
        tf.as_dtype(x.dtype) in (tf.float16, tf.bfloat16) and not np.isfinite(x.astype(np.float32)).all(),
    )
    d.known(NAN_IN_VOLUME, d.op == "MaxPool3D" and np.isnan(x.astype(np.float32)).any())
    return d.call(x, *window_inputs(d, w), **w.attrs(d), **d.attrs("include_batch_in_index", "Targmax")).exact()


@draws("MaxPool MaxPoolV2", golden=3)
def max_pool_over_channels(d: Draw) -> Case:
    size = d.integer(2, 4)
    window = [1, 1, 1, size]
    x = d.tensor([*d.shape(3, low=1, high=3), size * d.dim(1) + d.rarely()], d.dtype())
    inputs = [window, window] if d.op == "MaxPoolV2" else []
    return d.call(x, *inputs, **d.attrs(ksize=window, strides=window, padding=d.pick("VALID", "SAME"))).exact()


@draws("AvgPool AvgPool3D", golden=10)
def average_pool(d: Draw) -> Case:
    w = Windows(d, spatial_rank(d))
    return d.call(summand(d, w.input_shape(channel_count(d)), d.dtype()), **w.attrs(d))


@draws("MaxPoolGrad MaxPoolGradV2")
def max_pool_gradient(d: Draw) -> Case:
    dtype, w, channels = d.dtype(), Windows(d, 2), channel_count(d)
    gradient = summand(d, w.output_shape(channels), dtype)
    return d.call(d.tensor(w.input_shape(channels), dtype), gradient, gradient, *window_inputs(d, w), **w.attrs(d))


@draws("AvgPoolGrad AvgPool3DGrad")
def average_pool_gradient(d: Draw) -> Case:
    w, channels = Windows(d, spatial_rank(d)), channel_count(d)
    return d.call(w.input_shape(channels), summand(d, w.output_shape(channels), d.dtype()), **w.attrs(d))


@draws("Dilation2D")
def dilation(d: Draw) -> Case:
    dtype, w, channels = d.dtype(), Windows(d, 2, dilated=True), channel_count(d)
    padded = w.padding == "SAME" and any(length < step for length, step in zip(w.inputs, w.dilations))
    d.known(MISSED_WINDOW, padded and dtype in (tf.float16, tf.bfloat16))
    weights = d.tensor([*w.sizes, channels + d.rarely()], dtype)
    return d.call(d.tensor(w.input_shape(channels), dtype), weights, **w.attrs(d)).exact()


@draws("ExtractImagePatches ExtractVolumePatches")
def patches(d: Draw) -> Case:
    w = Windows(d, spatial_rank(d), dilated=d.has("rates"))
    return d.call(d.tensor(w.input_shape(channel_count(d)), d.dtype(), edge=True), **w.attrs(d)).exact()


def batch_norm_layout(d: Draw) -> tuple[list[int], int, dict[str, Any]]:
    """The shape of x, its channels, and the attrs."""
    attrs = d.attrs("data_format", "is_training", epsilon=d.pick(1e-3, 1e-4, 0.1))
    shape = d.shape(len(attrs["data_format"]))
    return shape, shape[attrs["data_format"].index("C")], attrs


@draws("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", weight=2, golden=12)
def batch_norm(d: Draw) -> Case:
    shape, channels, attrs = batch_norm_layout(d)
    factor = d.pick(1.0, 0.25)
    tracked = 0 if attrs["is_training"] and factor == 1 and d.flag() else channels
    scale, offset = d.tensor([channels + d.rarely()]), d.tensor([channels])
    statistics = d.tensor([tracked]), d.tensor([tracked], low=0.1)
    case = d.call(d.tensor(shape, d.dtype()), scale, offset, *statistics, exponential_avg_factor=factor, **attrs)
    # TensorFlow leaves the reserves unset unless it measures a batch.
    return case if attrs["is_training"] and math.prod(shape) else case.only(0, 1, 2)


@draws("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3")
def batch_norm_gradient(d: Draw) -> Case:
    shape, channels, attrs = batch_norm_layout(d)
    if attrs["data_format"][1] == "C":
        attrs["is_training"] = not d.flag(0.1)
    d.known(EMPTY_BATCH, len(shape) == 5 and 0 in shape)
    d.known(BEYOND_CPU, not attrs["is_training"] and attrs["data_format"][1] == "C")
    dtype = d.dtype()
    statistics = [d.tensor([channels]), d.tensor([channels], low=0.5)]
    reserve = [array(0, tf.float32)] if d.op.endswith("V3") else []
    inputs = d.tensor(shape, dtype), d.tensor(shape, dtype), d.tensor([channels + d.rarely()])
    return d.call(*inputs, *statistics, *reserve, **attrs)


@draws("BatchNormWithGlobalNormalization")
def global_batch_norm(d: Draw) -> Case:
    shape, dtype = d.shape(4), d.dtype(among=[tf.float32])
    mean, variance, beta, gamma = (d.tensor(shape[-1:], dtype, low) for low in (-3, 0.1, -3, -3))
    g = d.graph()
    attrs = d.attrs("scale_after_normalization", variance_epsilon=d.pick(1e-3, 0.1))
    return g.fetch(g.op(d.op, d.tensor(shape, dtype), mean, variance, beta, gamma, **attrs))


@draws("LRN")
def local_response_norm(d: Draw) -> Case:
    x = d.tensor(d.shape(3 if d.rarely() else 4, low=1), d.dtype(among=[tf.float32, tf.float16]))
    beta = d.pick(0.5, 0.75, 1.0, 0.3)
    return d.call(x, depth_radius=d.integer(0, 6), bias=d.real(0.5, 2), alpha=d.real(1e-4, 1), beta=beta)


def logits(d: Draw, shape: list[int], dtype: DType) -> np.ndarray:
    """TensorFlow rounds after each step, which shows in 16-bit floats unless the rows are short and level."""
    if dtype in (tf.float16, tf.bfloat16):
        if shape and shape[-1] > 20:
            d.reject()
        return d.tensor(shape, dtype, -1, 1)
    reach = d.pick(3, 60)
    return d.tensor(shape, dtype, -reach, reach)


@draws("Softmax LogSoftmax", weight=2, golden=14)
def softmax(d: Draw) -> Case:
    dtype = d.dtype()
    shape = [] if d.rarely() else [*d.shape((0, 3), high=9), d.pick(d.dim(), 19)]
    with_edges = dtype in (tf.float32, tf.float64) and d.flag(0.2)
    return d.call(d.tensor(shape, dtype, edge=1) if with_edges else logits(d, shape, dtype))


@draws("SoftmaxCrossEntropyWithLogits")
def cross_entropy(d: Draw) -> Case:
    dtype, shape = d.dtype(), d.shape(2, low=1)
    shapes = [shape, d.broadcastable(shape) if d.flag(0.4) else shape][:: d.pick(1, -1)]
    return d.call(logits(d, shapes[0], dtype), d.tensor(shapes[1], dtype, 0, 1))


@draws("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(d: Draw) -> Case:
    rows, classes = d.shape(2)
    labels = d.indices([rows], classes + 5 * d.rarely(), d.dtype("Tlabels"))
    return d.call(logits(d, [rows, classes], d.dtype()), labels)
