"""Random sparse and ragged tensors, as the arrays that ops take."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

import numpy as np

from tools.differential.draws import Draw, DType, array


class Sparse(NamedTuple):
    indices: np.ndarray
    values: np.ndarray
    shape: np.ndarray


def longs(values: object) -> np.ndarray:
    return array(values, "int64")


def sparse(
    d: Draw, shape: Sequence[int], dtype: DType | str, *, ordered: bool = True, low: int | None = None
) -> Sparse:
    """No index is repeated."""
    rng = d.rng()
    offsets = np.flatnonzero(rng.random(math.prod(shape)) < d.pick(0.4, 0.15, 0.8, 0.0 if d.flag(0.3) else 1.0))
    if not ordered:
        rng.shuffle(offsets)
    indices = np.stack(np.unravel_index(offsets, shape), -1) if offsets.size else np.zeros((0, len(shape)))
    return Sparse(longs(indices), d.tensor([offsets.size], dtype, low), longs(shape))


def spoiled(d: Draw, tensor: Sparse) -> Sparse:
    """Seldom puts the last index outside the shape."""
    if tensor.indices.size and d.rarely():
        tensor.indices[-1, 0] = tensor.shape[0]
    return tensor


def row_splits(d: Draw, rows: int, dtype: DType | str = "int64") -> np.ndarray:
    return array(np.cumsum([0, *d.rng().integers(0, d.pick(4, 2, 6), rows)]), dtype)


def nested_splits(d: Draw, levels: int, dtype: DType | str = "int64") -> list[np.ndarray]:
    """Outermost first."""
    nested = [row_splits(d, d.dim(high=4 if d.small or levels > 1 else 40), dtype)]
    while len(nested) < levels:
        nested.append(row_splits(d, int(nested[-1][-1]), dtype))
    return nested


def ragged_values(d: Draw, nested: Sequence[np.ndarray], dtype: DType | str) -> np.ndarray:
    return d.tensor([int(nested[-1][-1]), *d.shape(d.pick(0, 0, 1, 2), high=3)], dtype)
