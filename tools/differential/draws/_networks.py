"""Random networks of the patterns that the optimiser folds and fuses, and of near misses that it must leave alone."""

from __future__ import annotations

import math
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np
import tensorflow as tf

from tools.differential.draws import Case, Draw, Output, Shape


class Value(NamedTuple):
    out: Output
    shape: Shape


def _window_output(size: int, window: int, stride: int, padding: str) -> int:
    return -(-size // stride) if padding == "SAME" else (size - window) // stride + 1


class Network:
    """Each layer method maps a value to a new one. Weights are scaled so that activations stay near 1."""

    def __init__(self, d: Draw, rank: int) -> None:
        self.d, self.g = d, d.graph()
        self.dtype = tf.float64 if d.flag(0.06) else tf.float32
        inner = [d.integer(1, 4 if d.small else 20 if d.large else 8) for _ in range(rank - 2)]
        shape = [d.pick(1, 1, 2, 3), *inner, self.channels()]
        self.values = [Value(self.g.feed(d.tensor(shape, self.dtype, -2, 2)), shape)]
        self.side_outputs: list[Output] = []
        self._weights: dict[tuple[int, ...], Output] = {}

    def channels(self) -> int:
        if self.d.small:
            return self.d.pick(1, 2, 3, 4, 5)
        return self.d.pick(8, 16, 19, 32, 38, 65) if self.d.large else self.d.pick(1, 2, 3, 4, 5, 8, 9, 16, 17)

    def constant(self, shape: Sequence[int], low: float = -1, high: float = 1) -> Output:
        """Now and then it is fed after all, or stands behind the Identity that freezing leaves."""
        values = self.d.tensor(shape, self.dtype, low, high)
        source = self.g.feed(values) if self.d.flag(0.05) else self.g.const(values)
        return self.g.Identity(source) if self.d.flag(0.2) else source

    def weights(self, shape: Sequence[int], fan_in: int) -> Output:
        key = tuple(shape)
        if key not in self._weights or self.d.flag(0.3):
            reach = math.sqrt(3 / fan_in)
            self._weights[key] = self.constant(shape, -reach, reach)
        return self._weights[key]

    def ints(self, values: Any) -> Output:
        return self.g.const(values, tf.int32)

    def scalar(self, value: float) -> Output:
        return self.g.const(value, self.dtype)

    def _window(self, x: Value, dilation: int = 1, square: bool = False) -> tuple[Shape, Shape, dict[str, Any]]:
        """The window, the output's leading dimensions, and the attrs for a convolution or a pool."""
        d = self.d
        window = [d.pick(1, 3, 3, 2), d.pick(1, 3, 3, 2)] if d.flag(0.3) else [d.pick(1, 3, 3, 2)] * 2
        strides = d.integers(2, 1, 3) if not square and d.flag(0.15) else [d.pick(1, 1, 2)] * 2
        spans = [(size - 1) * dilation + 1 for size in window]
        fits = all(span <= size for span, size in zip(spans, x.shape[1:3]))
        padding = d.pick("SAME", "VALID") if fits else "SAME"
        sizes = [_window_output(*each, padding) for each in zip(x.shape[1:3], spans, strides)]
        return window, [x.shape[0], *sizes], {"strides": [1, *strides, 1], "padding": padding}

    def conv(self, x: Value) -> Value:
        dilation = 2 if self.d.flag(0.15) else 1
        window, lead, attrs = self._window(x, dilation)
        groups = 2 if x.shape[3] % 2 == 0 and self.d.flag(0.1) else 1
        depth, count = x.shape[3] // groups, self.channels() * groups if self.d.flag(0.6) else x.shape[3]
        if attrs["padding"] == "VALID" and self.d.flag(0.25):
            pads = self.d.integers(4, 0, 2)
            attrs.update(padding="EXPLICIT", explicit_paddings=[0, 0, *pads, 0, 0])
            for i in (1, 2):
                padded, span = x.shape[i] + sum(pads[2 * i - 2 : 2 * i]), (window[i - 1] - 1) * dilation + 1
                lead[i] = _window_output(padded, span, attrs["strides"][i], "VALID")
        weights = self.weights([*window, depth, count], math.prod(window) * depth)
        return Value(self.g.Conv2D(x.out, weights, dilations=[1, dilation, dilation, 1], **attrs), [*lead, count])

    def depthwise(self, x: Value) -> Value:
        window, lead, attrs = self._window(x, square=True)
        multiplier = self.d.pick(1, 1, 2, 3) if x.shape[3] < 20 else 1
        weights = self.weights([*window, x.shape[3], multiplier], math.prod(window))
        return Value(self.g.DepthwiseConv2dNative(x.out, weights, **attrs), [*lead, x.shape[3] * multiplier])

    def deconv(self, x: Value) -> Value:
        d = self.d
        window, stride, padding = (
            d.pick(2, 3, 1, 4),
            d.pick(2, 1) if max(x.shape[1:3]) < 12 else 1,
            d.pick("SAME", "VALID"),
        )
        slack = d.integer(0, stride - 1)
        sizes = [n * stride - slack if padding == "SAME" else (n - 1) * stride + window + slack for n in x.shape[1:3]]
        shape = [x.shape[0], *sizes, self.channels()]
        weights = self.weights([window, window, shape[3], x.shape[3]], window * x.shape[3])
        attrs = {"strides": [1, stride, stride, 1], "padding": padding}
        return Value(self.g.Conv2DBackpropInput(self.ints(shape), weights, x.out, **attrs), shape)

    def atrous(self, x: Value) -> Value:
        """A dilated convolution as TensorFlow 1.x writes it."""
        g, block, extra = self.g, self.ints([2, 2]), [size % 2 for size in x.shape[1:3]]
        folded = g.SpaceToBatchND(x.out, block, self.ints([[2, 2 + each] for each in extra]))
        op, count = self.d.pick(("Conv2D", x.shape[3]), ("DepthwiseConv2dNative", 1))
        y = g.op(op, folded, self.weights([3, 3, x.shape[3], count], 9 * count), strides=[1] * 4, padding="VALID")
        return Value(g.BatchToSpaceND(y, block, self.ints([[0, each] for each in extra])), x.shape)

    def matmul(self, x: Value) -> Value:
        g, flip_a, flip_b = self.g, self.d.flag(0.15), self.d.flag(0.3)
        if len(x.shape) > 2:
            x = self._reshape(x, [math.prod(x.shape[:-1]), x.shape[-1]])
        rows, depth = x.shape[::-1] if flip_a else x.shape
        count = self.channels() if self.d.flag(0.6) or depth > 64 else depth
        if not flip_a and self.d.flag(0.1):
            return Value(g.MatMul(self.weights([count, rows], rows), x.out), [count, depth])
        weights = self.weights([count, depth] if flip_b else [depth, count], depth)
        return Value(g.MatMul(x.out, weights, transpose_a=flip_a, transpose_b=flip_b), [rows, count])

    def bias(self, x: Value) -> Value:
        layout, axis = ("NCHW", 1) if len(x.shape) == 4 and self.d.flag(0.1) else ("NHWC", -1)
        return Value(self.g.BiasAdd(x.out, self.constant([x.shape[axis]]), data_format=layout), x.shape)

    def affine(self, x: Value) -> Value:
        """Arithmetic with a constant that lies along the channels, along another axis, or widens the result."""
        d, rank = self.d, len(x.shape)
        axis = d.integer(0, rank - 1)
        widening = [2 if size == 1 else 1 for size in x.shape]
        along_axis = [x.shape[axis]] + [1] * (rank - 1 - axis)
        shape = d.pick(x.shape[-1:], x.shape[-1:], [], [1] * (rank - 1) + x.shape[-1:], along_axis, x.shape, widening)
        op = d.pick("Mul", "AddV2", "Add", "Sub", "Mul", "RealDiv", "Maximum", "Minimum")
        operands = [x.out, self.constant(shape, 0.5, 2) if op == "RealDiv" else self.constant(shape, -1.5, 1.5)]
        if op != "RealDiv" and d.flag(0.3):
            operands.reverse()
        return Value(self.g.op(op, *operands), list(np.broadcast_shapes(x.shape, shape)))

    def batch_norm(self, x: Value) -> Value:
        d, g = self.d, self.g
        fused = len(x.shape) == 4 and self.dtype == tf.float32 and not d.flag(0.25)
        layout, axis = ("NCHW", 1) if fused and d.flag(0.08) else ("NHWC", -1)
        scale, offset, mean = (self.constant([x.shape[axis]]) for _ in range(3))
        variance, epsilon = self.constant([x.shape[axis]], 0.3, 2), d.pick(1e-3, 1e-4, 0.1)
        if not fused:
            factor = g.Mul(g.Rsqrt(g.Add(variance, self.scalar(epsilon))), scale)
            return Value(g.Add(g.Mul(x.out, factor), g.Sub(offset, g.Mul(mean, factor))), x.shape)
        training = d.flag(0.1)
        attrs: dict[str, Any] = {
            "epsilon": 0.1 if training else epsilon,
            "is_training": training,
            "data_format": layout,
        }
        op = d.pick("FusedBatchNormV3", "FusedBatchNorm", "FusedBatchNormV2")
        outputs = g.op(op, x.out, scale, offset, mean, variance, **attrs)
        if d.flag(0.05):
            self.side_outputs.append(outputs[d.pick(1, 2)])
        return Value(outputs[0], x.shape)

    def activation(self, x: Value) -> Value:
        d, g, v = self.d, self.g, x.out
        forms: list[Callable[[], Output]] = [
            lambda: g.op(d.pick("Relu", "Relu6"), v),
            lambda: g.op(d.pick("Relu", "Tanh", "Sigmoid", "Elu", "Selu", "Softplus", "Abs", "Neg"), v),
            lambda: g.Relu6(g.Mul(v, self.scalar(4))),
            lambda: g.LeakyRelu(v, alpha=d.pick(0.2, 0.0, 1.5, -0.5)),
            lambda: g.Maximum(g.Mul(self.scalar(d.pick(0.1, 1.5, -0.5)), v), v),
            lambda: g.Maximum(g.Minimum(v, self.scalar(d.pick(1, 6, -0.5))), self.scalar(d.pick(0, -1))),
            lambda: g.Mul(v, g.Sigmoid(v)),
            lambda: g.Mul(g.Mul(v, g.Relu6(g.AddV2(v, self.scalar(d.pick(3, 3, 2))))), self.scalar(1 / 6)),
            lambda: g.Sub(g.Relu(v), g.Mul(self.constant(x.shape[-1:]), g.Relu(g.Neg(v)))),
        ]
        return Value(d.pick(forms[0], *forms)(), x.shape)

    def pad(self, x: Value) -> Value:
        d = self.d
        pads = [d.integers(2, 0, 2) if axis in (1, 2) or d.flag(0.1) else [0, 0] for axis in range(len(x.shape))]
        shape = [size + sum(pad) for size, pad in zip(x.shape, pads)]
        if d.flag(0.2):
            return Value(self.g.PadV2(x.out, self.ints(pads), self.scalar(d.pick(0, 1.5))), shape)
        return Value(self.g.Pad(x.out, self.ints(pads)), shape)

    def pool(self, x: Value) -> Value:
        window, lead, attrs = self._window(x)
        op = self.d.pick("MaxPool", "AvgPool")
        return Value(self.g.op(op, x.out, ksize=[1, *window, 1], **attrs), [*lead, x.shape[3]])

    def squeeze_excite(self, x: Value) -> Value:
        pooled = self.g.Mean(x.out, self.ints([1, 2]), keep_dims=True)
        self.values.append(Value(pooled, [x.shape[0], 1, 1, x.shape[3]]))
        return Value(self.g.Mul(x.out, self.g.Sigmoid(pooled)), x.shape)

    def _earlier(self, x: Value, fits: Callable[[Shape], bool]) -> Value:
        options = [each for each in self.values if len(each.shape) == len(x.shape) and fits(each.shape)]
        return self.d.pick(*options or [x])

    def residual(self, x: Value) -> Value:
        other = self._earlier(x, lambda shape: all(a == b or 1 in (a, b) for a, b in zip(shape, x.shape)))
        if self.d.flag(0.15):
            shape = self.d.broadcastable(x.shape)
            other = Value(self.g.feed(self.d.tensor(shape, self.dtype, -1, 1)), shape)
        operands = self.d.pick([x.out, other.out], [other.out, x.out])
        if other.shape == x.shape and self.d.flag(0.15):
            return Value(self.g.AddN(operands), x.shape)
        total = self.g.op(self.d.pick("AddV2", "Add", "AddV2", "Sub"), *operands)
        return Value(total, list(np.broadcast_shapes(x.shape, other.shape)))

    def _axis(self, x: Value) -> int:
        return self.d.integer(0, len(x.shape) - 1) if self.d.flag(0.25) else len(x.shape) - 1

    def concat(self, x: Value) -> Value:
        axis = self._axis(x)

        def resized(shape: Shape, size: int) -> Shape:
            return [*shape[:axis], size, *shape[axis + 1 :]]

        parts = [self._earlier(x, lambda s: resized(s, 0) == resized(x.shape, 0)) for _ in range(self.d.integer(1, 2))]
        parts.insert(self.d.integer(0, len(parts)), x)
        joined = self.g.ConcatV2([each.out for each in parts], self.ints(self.d.pick(axis, axis - len(x.shape))))
        return Value(joined, resized(x.shape, sum(each.shape[axis] for each in parts)))

    def slice(self, x: Value) -> Value:
        d, g, axis = self.d, self.g, self._axis(x)
        begin, shape = [0] * len(x.shape), list(x.shape)
        begin[axis] = d.integer(0, shape[axis] - 1)
        shape[axis] = d.integer(1, shape[axis] - begin[axis])
        form = d.pick("Slice", "StridedSlice", "SplitV")
        if form == "Slice":
            return Value(g.Slice(x.out, self.ints(begin), self.ints(shape)), shape)
        if form == "StridedSlice":
            bounds = [begin, np.add(begin, shape), [1] * len(shape)]
            return Value(g.StridedSlice(x.out, *map(self.ints, bounds)), shape)
        pieces = g.SplitV(x.out, g.const([begin[axis], shape[axis], -1], tf.int64), self.ints(axis), num_split=3)
        if d.flag():
            self.side_outputs.append(pieces[d.pick(0, 2)])
        return Value(pieces[1], shape)

    def _reshape(self, x: Value, shape: Shape) -> Value:
        return Value(self.g.Reshape(x.out, self.ints(self.d.pick(shape, [-1, *shape[1:]]))), shape)

    def view(self, x: Value) -> Value:
        d, g = self.d, self.g
        form, order = d.pick("Identity", "Reshape", "Transpose", "Shape", "control"), d.permutation(len(x.shape))
        shuffled = [x.shape[axis] for axis in order]
        if form == "Reshape":
            return self._reshape(x, shuffled)
        if form == "Transpose":
            return Value(g.Transpose(x.out, self.ints(order)), shuffled)
        if form == "Shape":
            return Value(g.Reshape(x.out, g.Shape(x.out)), x.shape)
        after = [d.pick(*self.values).out] if form == "control" else []
        return Value(g.op(d.pick("Identity", "StopGradient"), x.out, after=after), x.shape)

    def _apply(self, layer: Callable[[Value], Value], x: Value) -> Value:
        y = layer(x)
        if math.prod(y.shape) > 200_000:
            self.d.reject("the network grew too large")
        self.values.append(y)
        return y

    def add_block(self) -> None:
        """Adds a linear layer with the tail that usually follows one, or any single layer."""
        d = self.d
        x = d.pick(*self.values) if d.flag(0.25) else self.values[-1]
        spatial = len(x.shape) == 4
        tail = [self.bias, self.affine, self.batch_norm, self.activation, self.residual, self.view]
        if d.flag(0.35):
            pools = [self.pool, self.pool, self.squeeze_excite] if spatial else []
            self._apply(d.pick(self.concat, self.slice, self.concat, self.slice, *pools, *tail), x)
            return
        if spatial and d.flag(0.25):
            x = self._apply(d.pick(self.pad, self.pad, self.affine), x)
        convolutions = [self.conv] * 7 + [self.depthwise] * 3 + [self.deconv] * 2 + [self.atrous] if spatial else []
        x = self._apply(d.pick(*convolutions, self.matmul), x)
        usual = [layer for layer in (self.bias, self.batch_norm, self.residual, self.activation) if d.flag(0.45)]
        for layer in [d.pick(*tail) for _ in range(d.integer(1, 4))] if d.flag(0.45) else usual:
            x = self._apply(layer, x)

    def finish(self) -> Case:
        """Fetches the last value; intermediate ones may be fetched or fed too, which rules out fusing across them."""
        d, inner = self.d, self.values[1:-1]
        extra = [d.pick(*inner).out for _ in range(d.integer(1, 2))] if inner and d.flag(0.35) else []
        case = self.g.fetch(list(dict.fromkeys([self.values[-1].out, *extra, *self.side_outputs])))
        if inner and d.flag(0.15):
            fed = d.pick(*inner)
            case.feeds[fed.out.name] = d.tensor(fed.shape, self.dtype, -1, 1)
        return case
