"""Quantised graphs. Levels and ranges must equal TensorFlow's bit for bit, unless a draw says why not."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from tools.differential.draws import FLOATS, Case, Difference, Draw, draws

RANGE_FOR_EACH_CHANNEL = Difference(
    "QuantizeAndDequantizeV2 QuantizeAndDequantizeV4",
    "With `range_given` and an `axis`, tfmini takes a range for each channel, as the op documents and V3 does; "
    "TensorFlow 2.19 refuses any range that is not a scalar.",
)
TOP_LEVELS_WRAP = Difference(
    "Dequantize",
    "In the mode `SCALED`, the 64 highest qint32 levels keep their sign; in TensorFlow they overflow to the lowest.",
)
EMPTY_INPUT_SHIFTS_RANGES = Difference(
    "QuantizedConcat",
    "Each input keeps its own range; after an empty input, TensorFlow reads each with the range of the one before.",
)
PADDING_WITHOUT_A_LEVEL = Difference(
    "QuantizedConv2D",
    "Padding is 0 even if the input's range lies below 0; TensorFlow then pads with a level that has overflowed.",
)


def _range(d: Draw) -> tuple[float, float]:
    """Mostly around 0, with a positive width."""
    low = d.pick(-d.real(0.01, 3), 0.0, -1.0, -128.0, -d.real(0.01, 300), d.real(0.1, 1))
    return low, max(low, d.pick(0, 0, 0, low)) + d.pick(d.real(0.01, 3), 1.0, 6.0, 127.0, 255.0)


def _ranges(d: Draw, shape: list[int], axis: int, dtype: tf.DType = tf.float32) -> list[np.ndarray]:
    """The minima and the maxima along an axis; scalars for -1."""
    pairs = np.array([_range(d) for _ in range(1 if axis == -1 else shape[axis])], dtype.as_numpy_dtype).reshape(-1, 2)
    return [pairs[:, end].reshape(() if axis == -1 else -1) for end in (0, 1)]


def _axis(d: Draw, shape: list[int]) -> int:
    return d.integer(0, len(shape) - 1) if shape and d.flag(0.4) else -1


def _levels(d: Draw, shape: list[int] | None = None, dtype: tf.DType = tf.quint8) -> np.ndarray:
    return d.tensor(shape, dtype, -(2**31), 2**31, edge=True) if d.flag(0.8) else d.tensor(shape, dtype)


@draws("QuantizeV2", weight=4, golden=40)
def quantize(d: Draw) -> Case:
    shape, mode = d.shape(), d.attr("mode")
    axis = -1 if mode == "MIN_FIRST" else _axis(d, shape)
    low, high = _ranges(d, shape, axis)
    if d.rarely():
        low, high = high, low
    elif d.flag(0.1):
        high = low
    attrs = d.attrs("T", "narrow_range", mode=mode, axis=axis, ensure_minimum_range=d.pick(0.01, 0.5))
    if mode == "SCALED" or d.rarely():
        attrs["round_mode"] = d.attr("round_mode")
    reach = d.pick(3, 300)
    return d.call(d.tensor(shape, low=-reach, high=reach), low, high, **attrs).exact()


@draws("Dequantize", weight=3, golden=30)
def dequantize(d: Draw) -> Case:
    shape, mode = d.shape(), d.attr("mode")
    axis = -1 if mode == "MIN_FIRST" else _axis(d, shape)
    dtype = tf.bfloat16 if mode == "MIN_COMBINED" and d.flag(0.2) else tf.float32
    attrs = d.attrs("narrow_range", mode=mode, axis=axis, dtype=dtype)
    g, levels = d.graph(), _levels(d, shape, d.dtype())
    d.known(TOP_LEVELS_WRAP, mode == "SCALED" and (levels.astype(np.int64) >= 2**31 - 64).any())
    # TensorFlow refuses an axis unless it knows the rank beforehand.
    return g.fetch(g.Dequantize(levels if axis == -1 else g.const(levels), *_ranges(d, shape, axis), **attrs)).exact()


@draws("Requantize RequantizationRange QuantizeDownAndShrinkRange", golden=12)
def requantize(d: Draw) -> Case:
    wide, spread = d.pick(1.0, 1e3, 1e5), d.pick(2**31 - 1, 2**20, 2**14)
    low, high = _range(d) if d.flag(0.3) else (-1.7, 1.7)
    requested = _range(d) if d.op == "Requantize" else ()
    levels = d.tensor(d.shape(low=1), tf.qint32, -spread * d.flag(0.8), spread)
    return d.call(levels, low * wide, high * wide, *requested, **d.attrs(out_type=tf.quint8)).exact()


@draws("QuantizedAdd QuantizedMul", golden=12)
def elementwise(d: Draw) -> Case:
    """TensorFlow broadcasts only a scalar, or a vector along the leading axes."""
    shape = d.shape(low=1)
    shapes = [shape, shape[d.integer(0, len(shape)) :]][:: d.pick(1, -1)]
    x_range = (1.0, 1.0) if d.rarely() else _range(d)
    return d.call(*(_levels(d, each) for each in shapes), *x_range, *_range(d)).exact()


@draws("QuantizedBiasAdd", golden=10)
def bias_add(d: Draw) -> Case:
    shape, dtype = d.shape((2, 4), 1), d.dtype("T1", [tf.quint8, tf.qint8])
    bias = _levels(d, [shape[-1] + d.rarely()], dtype)
    return d.call(_levels(d, shape, dtype), bias, *_range(d), *_range(d), out_type=tf.qint32).exact()


@draws("QuantizedMatMul", golden=12, golden_bytes=5000)
def matmul(d: Draw) -> Case:
    # A long inner axis makes sums that a float cannot hold.
    rows, inner, columns = (2, 900, 2) if d.flag(0.25) else (d.dim(1, 70), d.dim(1), d.dim(1, 70))
    attrs = d.attrs("transpose_a", "transpose_b")
    a = _levels(d, [rows, inner][:: -1 if attrs["transpose_a"] else 1])
    b = _levels(d, [inner + d.rarely(), columns][:: -1 if attrs["transpose_b"] else 1])
    return d.call(a, b, *_range(d), *_range(d), **attrs).exact()


def _image_shape(d: Draw, least: int = 1) -> list[int]:
    return [d.integer(1, 2), d.dim(least, 20), d.dim(least, 20), d.dim(1, 20)]


@draws("QuantizedConv2D", golden=20, golden_bytes=4000)
def convolution(d: Draw) -> Case:
    shape, stride = _image_shape(d, 3), d.pick(1, 2, 3, 5)
    if d.flag(0.15):
        shape = [1, 3, 3, 100]
    weights = _levels(d, [d.integer(1, 3), d.integer(1, 3), shape[3], d.dim(1, 20)])
    attrs = d.attrs("padding", strides=[1, stride, stride, 1])
    low, high = _range(d)
    d.known(PADDING_WITHOUT_A_LEVEL, high < 0 and attrs["padding"] == "SAME")
    return d.call(_levels(d, shape), weights, low, high, *_range(d), **attrs).exact()


@draws("QuantizedMaxPool QuantizedAvgPool")
def pool(d: Draw) -> Case:
    attrs = d.attrs("padding", ksize=[1, *d.integers(2, 1, 3), 1], strides=[1, *d.integers(2, 1, 3), 1])
    return d.call(_levels(d, _image_shape(d, 3), d.dtype()), *_range(d), **attrs).exact()


@draws("QuantizedRelu QuantizedRelu6")
def relu(d: Draw) -> Case:
    dtype = d.dtype("Tinput")
    return d.call(_levels(d, None, dtype), *_range(d), out_type=dtype).exact()


@draws("QuantizedReshape")
def reshape(d: Draw) -> Case:
    shape = d.shape(low=1)
    target = np.array(d.pick([-1], shape[::-1], [1, -1, *shape[1:]], [7]), d.dtype("Tshape").as_numpy_dtype)
    return d.call(_levels(d, shape, d.dtype()), target, *_range(d)).exact()


@draws("QuantizedConcat", golden=10)
def concat(d: Draw) -> Case:
    shape, dtype, count = d.shape((1, 4), 1), d.dtype(), d.integer(2, 4)
    axis = d.integer(0, len(shape) - 1)
    values = [_levels(d, [*shape[:axis], d.dim(0, 9), *shape[axis + 1 :]], dtype) for _ in range(count)]
    lows, highs = zip(*([_range(d)] * count if d.flag(0.2) else [_range(d) for _ in range(count)]))
    d.known(EMPTY_INPUT_SHIFTS_RANGES, any(each.size == 0 for each in values[:-1]))
    return d.call(axis, values, lows, highs).exact()


@draws("QuantizedResizeBilinear", golden=12, golden_bytes=3000)
def resize(d: Draw) -> Case:
    dtype = d.dtype()
    images = _levels(d, _image_shape(d), dtype) if dtype.is_quantized else d.tensor(_image_shape(d))
    attrs = d.pick({}, {"align_corners": True}, {"half_pixel_centers": True})
    case = d.call(images, [0 if d.rarely() else d.dim(1, 30), d.dim(1, 30)], *_range(d), **attrs)
    return case.exact() if dtype.is_quantized else case


@draws("QuantizedInstanceNorm")
def instance_norm(d: Draw) -> Case:
    """TensorFlow's reciprocal square root is approximate, so the values are compared to within one level."""
    g, (low, high) = d.graph(), _range(d)
    attrs = d.attrs("output_range_given", given_y_min=low, given_y_max=high, min_separation=d.pick(1e-3, 10.0))
    levels, *y_range = g.QuantizedInstanceNorm(_levels(d, _image_shape(d, 2)), *_range(d), **attrs)
    fraction = g.Dequantize(levels, 1.0, 2.0)
    return g.fetch(fraction, y_range).within(1.01 / 255)


@draws("QuantizedBatchNormWithGlobalNormalization", golden_bytes=4000)
def batch_norm(d: Draw) -> Case:
    shape = [*_image_shape(d)[:3], d.dim(2, 20)]  # TensorFlow refuses a single channel.
    inputs: list[Any] = [_levels(d, shape), *_range(d)]
    for limits in (_range(d), (0.0, d.real(0.1, 9)), _range(d), _range(d)):
        inputs += [_levels(d, shape[3:]), *limits]
    attrs = d.attrs("scale_after_normalization", variance_epsilon=d.pick(1e-3, 0.5), out_type=tf.qint32)
    return d.call(*inputs, **attrs).exact()


@draws("FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel", golden=12)
def fake_quant(d: Draw) -> Case:
    per_channel = d.op.endswith("PerChannel")
    shape = d.shape((int(per_channel), 4))
    low, high = _ranges(d, shape, len(shape) - 1 if per_channel else -1)
    if d.flag(0.08):
        low, high = np.zeros_like(low), np.zeros_like(high)
    attrs = d.attrs("narrow_range", num_bits=17 if d.rarely() else d.pick(8, 2, 4, 16))
    values = d.tensor(shape, edge=True)
    if d.has("min"):
        return d.call(values, min=float(low), max=float(high), **attrs).exact()
    return d.call(values, low, high, **attrs).exact()


@draws("QuantizeAndDequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4", golden=12)
def quantize_and_dequantize(d: Draw) -> Case:
    shape, dtype = d.shape((1, 4), 1), d.dtype(among=FLOATS[:2])
    axis = _axis(d, shape) if d.has("axis") else -1
    low, high = _ranges(d, shape, axis, dtype)[:: -1 if axis == -1 and d.rarely() else 1]
    bits = 0 if d.rarely() else d.pick(8, 2, 4, 16, 30)
    attrs = d.attrs("signed_input", "range_given", "round_mode", "narrow_range", axis=axis, num_bits=bits)
    d.known(RANGE_FOR_EACH_CHANNEL, axis != -1 and attrs["range_given"] and d.has("num_bits"))
    values = d.tensor(shape, dtype)
    if d.has("input_min"):
        return d.call(values, input_min=float(low), input_max=float(high), **attrs).exact()
    return d.call(values, low, high, *([] if d.has("num_bits") else [bits]), **attrs).exact()
