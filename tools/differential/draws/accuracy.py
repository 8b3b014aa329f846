"""Whole graphs on data with zero regions, outliers, integers and masked rows. Each output answers to its own terms."""

from __future__ import annotations

from typing import Any

import numpy as np

from tools.differential.draws import Case, Draw, Graph, Output, Shape, draws
from tools.differential.draws._terms import EPSILON, Value, finite


def _region(d: Draw, shape: Shape) -> tuple[slice, ...]:
    """A box that spans about half of the axes whole."""
    starts = [d.integer(0, size - 1) for size in shape]
    boxes = [slice(start, d.pick(size, start + 1, d.integer(start + 1, size))) for start, size in zip(starts, shape)]
    return tuple(d.pick(slice(None), box) for box in boxes)


def _data(d: Draw, shape: Shape, integers: bool) -> np.ndarray:
    rng = d.rng()
    x = rng.integers(0, d.pick(2, 256), shape).astype(float) if integers else rng.normal(size=shape)
    if d.flag():
        x = np.maximum(x, 0)
    if d.flag(0.1):
        x *= rng.random(shape) < d.pick(0.1, 0.003)
    if d.flag(0.4):  # A few pixels, or single elements, stand out.
        x *= np.where(rng.random([*shape[:-1], d.pick(1, shape[-1])]) < d.pick(0.005, 1e-4), 10 ** d.integer(1, 5), 1)
    for _ in range(d.integer(0, 2)):
        x[_region(d, shape)] *= d.pick(0, 10 ** d.integer(1 if integers else -6, 6))
    if d.flag(0.3):
        x[_region(d, shape)] = d.pick(0, 1, -1e9)
    if d.flag(0.15):
        x.flat[rng.integers(x.size, size=2)] = d.pick(1e5, np.inf, -np.inf, np.nan)
    return x.astype(np.float32)


def _weights(d: Draw, shape: Shape, integers: bool) -> np.ndarray:
    rng = d.rng()
    if integers:
        w = d.pick(np.ones(shape), rng.integers(-1, 2, shape), rng.integers(-100, 101, shape)).astype(float)
    else:
        w = rng.normal(size=shape)
        w = d.pick(w, w, w, w, np.abs(w), np.abs(w), w**3, w * rng.lognormal(size=shape[-2:]), np.ones(shape))
        w = w / np.sqrt(w.size / shape[-1])
    if d.flag(0.3):
        w[_region(d, shape)] = 0
    if d.flag(0.1):
        w *= rng.random(shape) < d.pick(0.5, 0.02)
    if d.flag(0.15):  # Causal: the later taps are masked.
        taps = w.reshape(-1, *shape[-2:])
        taps[len(taps) // 2 + 1 :] = 0
    return w.astype(np.float32)


def _finished(d: Draw, y: Value, x: Value) -> Value:
    def vector(low: float = -2) -> np.ndarray:
        return d.rng().uniform(low, 2, y.value.shape[-1]).astype(np.float32)

    if y.value.ndim == 4 and d.flag(0.2):
        y = y.normalized(vector(), vector(), vector(), vector(0.1))
    else:
        y = y.times(vector()) if d.flag(0.3) else y
        y = y.biased(vector()) if d.flag(0.3) else y
    if y.value.shape == x.value.shape and d.flag():
        y = y.plus(x)
    return y.clamped(d.pick("Relu", "Relu", "Relu6")) if d.flag(0.4) else y


def _convolved(d: Draw, x: Value, integers: bool) -> Value:
    _, height, width, channels = x.value.shape
    taps = d.pick(3, 3, 3, 3, 5, 5, 7, 1)
    window = [taps if height > 1 else 1, taps if width > 1 else 1]
    padding = d.pick("SAME", "SAME", "VALID") if height >= window[0] and width >= window[1] else "SAME"
    attrs: dict[str, Any] = {"strides": [1, 1, 1, 1], "padding": padding}
    if d.flag(0.1):
        return x.product("DepthwiseConv2dNative", _weights(d, [*window, channels, 1], integers), **attrs)
    outputs = d.integer(1, 3) if d.small else d.pick(channels, channels, 35, 64)
    return x.product("Conv2D", _weights(d, [*window, channels, outputs], integers), **attrs)


@draws("ConvTerms", golden=12, golden_bytes=6000)
def convolutions(d: Draw) -> Case:
    """Apart from those for golden files, the layers are large enough for Winograd."""
    side, length = ((2, 6), (4, 20)) if d.small else ((18, 36), (200, 600))
    pixels = d.pick(d.integers(2, *side), d.integers(2, *side), [1, d.integer(*length)], [d.integer(*length), 1])
    channels, integers = d.integer(1, 3) if d.small else d.pick(3, 16, 37, 48, 64, 64, 130), d.flag(0.15)
    x = Value.fed(d.graph(), _data(d, [d.integer(1, 2), *pixels, channels], integers))
    for _ in range(d.pick(1, 1, 1, 2, 3)):
        x = _finished(d, _convolved(d, x, integers), x)
        if d.flag(0.1) and np.isfinite(x.value).all():
            x = x.pooled(ksize=[1, 2, 2, 1], strides=[1, 1, 1, 1], padding="SAME")
    return x.fetch()


@draws("DenseTerms", golden=8, golden_bytes=3000)
def dense_layers(d: Draw) -> Case:
    most, integers = 6 if d.small else 400, d.flag(0.4)
    x = Value.fed(d.graph(), _data(d, d.integers(2, 1, most), integers))
    for _ in range(d.integer(1, 2)):
        depth = x.value.shape[1]
        x = _finished(d, x.product("MatMul", _weights(d, [depth, d.pick(depth, d.integer(1, most))], integers)), x)
    return x.fetch()


def _masked(d: Draw, g: Graph, x: Output, values: Any, seen: np.ndarray, fill: float) -> tuple[Output, np.ndarray]:
    """Selects `fill` where a key is not seen, or else adds it; a fill of 0 multiplies."""
    filled = np.where(seen, values, fill)
    if d.flag(0.6):
        other = g.const(np.float32(fill))
        return g.SelectV2(g.feed(seen), x, other) if d.flag() else g.SelectV2(g.feed(~seen), other, x), filled
    if fill == 0:
        return g.Mul(x, g.feed(seen.astype(np.float32))), values * seen
    addend = np.where(seen, 0, fill).astype(np.float32)
    return g.AddV2(x, g.feed(addend)), values + addend


@draws("MaskedRows", golden=24, golden_bytes=4000)
def masked_attention(d: Draw) -> Case:
    g, rng = d.graph(), d.rng()
    batch, (queries, keys) = d.integer(1, 2), d.integers(2, 1, 5 if d.small else d.pick(9, 70, 300))
    depth, width = d.integers(2, 1, 4 if d.small else 40)
    sizes = [(queries, depth), (keys, depth), (keys, width)]
    q, k, v = (rng.normal(size=(batch, *size)).astype(np.float32) for size in sizes)
    real_queries = rng.random((batch, queries, 1)) < 0.6
    real_keys = np.arange(keys) < rng.integers(0, keys + 1, (batch, 1, 1))
    masks = [real_queries & real_keys, real_queries, real_keys, np.tri(queries, keys, -1, dtype=bool)]
    if d.flag(0.3):
        q[~real_queries[..., 0], 0] = d.pick(np.nan, np.inf, -np.inf)
    if d.flag(0.3):
        k[~real_keys[:, 0], 0] = d.pick(np.nan, np.inf, -np.inf)
    if d.flag(0.3):
        v[~real_keys[:, 0]] = d.pick(1e9, 1e9, np.nan)

    scale = np.float32(depth**-0.5)
    y = g.Mul(g.BatchMatMulV2(g.feed(q), g.feed(k), adj_y=True), g.const(scale))
    scores = q.astype(np.float64) @ k.swapaxes(1, 2) * scale
    for _ in range(d.pick(1, 1, 2, 0)):
        y, scores = _masked(d, g, y, scores, d.pick(*masks), d.pick(-np.inf, -np.inf, -1e9, -1e4, -1e38))
    y, weights = g.Softmax(y), np.exp(scores - scores.max(-1, keepdims=True))
    weights = finite(weights / weights.sum(-1, keepdims=True))
    # A score's error is a relative error of its own weight and, through their sum, of all the others.
    drift = EPSILON * (16 + 16 * np.abs(finite(q)) @ np.abs(finite(k)).swapaxes(1, 2) * scale + np.abs(finite(scores)))
    errors = weights * np.minimum(drift + (weights * drift).sum(-1, keepdims=True), keys)
    for _ in range(d.pick(1, 1, 2, 0)):
        y, errors = _masked(d, g, y, errors, d.pick(*masks), 0)
    return g.fetch(g.BatchMatMulV2(y, g.feed(v))).allowing((errors @ np.abs(finite(v))).astype(np.float32))
