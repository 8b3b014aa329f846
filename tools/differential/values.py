"""Random contents for tensors of every type."""

from __future__ import annotations

from typing import Sequence

import ml_dtypes
import numpy as np
import tensorflow as tf

from tools.differential.tensors import DType, array, storage_type

WORDS = [b"a", b"b", b"cat", b"Dog", b"two words", b"12", b"-3.5", b"a,b,,c", b"The quick brown fox jumps over it"]
EDGE_WORDS = [b"", b" ", b" pad\t\n", b"nul\0byte", b"\xff\xfe", "gr\u00fc\u00df".encode(), "\u65e5\U0001f600".encode()]


def random_values(
    rng: np.random.Generator,
    shape: Sequence[int],
    dtype: DType,
    bounds: tuple[float | None, float | None],
    *,
    coarse: bool,
    edge: bool,
) -> np.ndarray:
    """Coarse values come from a small grid, so they tie. Edge values replace a third, whatever the bounds."""
    count = int(np.prod(shape, dtype=np.int64))
    if dtype.is_complex:
        values = np.empty(count, dtype.as_numpy_dtype)
        values.real = random_values(rng, [count], dtype.real_dtype, bounds, coarse=coarse, edge=edge)
        values.imag = random_values(rng, [count], dtype.real_dtype, bounds, coarse=coarse, edge=edge)
        return values.reshape(shape)
    if dtype == tf.bool:
        return (rng.random(count) < 0.5).reshape(shape)
    if dtype == tf.string:
        values, edges = rng.choice(np.array(WORDS, object), count), np.array(EDGE_WORDS, object)
    elif dtype.is_floating:
        values, edges = _floats(rng, count, bounds, coarse), _float_edges(dtype)
    else:
        values, edges = _integers(rng, count, dtype, bounds, coarse), _integer_edges(dtype)
    if edge:
        values = np.where(rng.random(count) < 1 / 3, rng.choice(edges, count), values)
    return array(values.reshape(shape), dtype)


def _fill_bounds(bounds: tuple[float | None, float | None], reach: float) -> tuple[float, float]:
    low, high = bounds
    if low is None:
        low = -reach if high is None else min(-reach, high - reach)
    return low, max(reach, low + reach) if high is None else high


def _floats(
    rng: np.random.Generator, count: int, bounds: tuple[float | None, float | None], coarse: bool
) -> np.ndarray:
    low, high = _fill_bounds(bounds, 3)
    values = rng.uniform(low, high, count)
    return np.clip(np.round(values * 2) / 2 + 0.0, low, high) if coarse and high - low >= 1 else values


def _integers(
    rng: np.random.Generator, count: int, dtype: DType, bounds: tuple[float | None, float | None], coarse: bool
) -> np.ndarray:
    storage = storage_type(dtype)
    limits = np.iinfo(storage)
    low, high = _fill_bounds(bounds, 3 if coarse else min(limits.max, 2**20) if dtype.is_quantized else 50)
    low, high = (min(max(int(bound), limits.min), limits.max) for bound in (low, high))
    return rng.integers(low, high, count, dtype=storage, endpoint=True)


def _float_edges(dtype: DType) -> np.ndarray:
    # No subnormals: TensorFlow flushes them in some kernels and not in others.
    largest = float(ml_dtypes.finfo(dtype.as_numpy_dtype).max)
    return np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -1, 0.5, -2.5, 1e-4, 100, -100, largest, -largest])


def _integer_edges(dtype: DType) -> np.ndarray:
    limits = np.iinfo(storage_type(dtype))
    return np.array([0, 1, max(-1, limits.min), limits.min, limits.min + 1, limits.max, limits.max - 1], limits.dtype)
