"""Slices and index tensors, for the ops on tensors and on variables alike."""

from __future__ import annotations

from typing import Any

import numpy as np

from tools.differential.draws import INDICES, Draw, DType, Shape, array

MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


def disturbed(d: Draw, values: Shape) -> Shape:
    """The values; rarely with one of them changed, added or dropped."""
    if not d.rarely():
        return list(values)
    if not values or d.flag(0.3):
        return [*values, 2] if d.flag() else list(values[1:])
    position = d.integer(0, len(values) - 1)
    return [value + d.pick(1, 7) * (i == position) for i, value in enumerate(values)]


def strided_slice(d: Draw, shape: Shape) -> tuple[list[np.ndarray], dict[str, int], Shape]:
    """The begin, end and strides of a slice of `shape`, its masks, and the shape that it has."""
    items: list[Any] = []
    for size in shape:
        if size and d.flag(0.25):
            items.append(d.integer(-size, size - 1))
        else:
            start, stop = (d.integer(-size - 2, size + 2) if d.flag(0.4) else None for _ in range(2))
            items.append(slice(start, stop, d.pick(1, 1, 1, -1, 2, -2, 3, 2**31 - 1, -(2**31) + 1)))
    if d.flag():
        first = d.integer(0, len(items))
        items[first : d.integer(first, len(items))] = [Ellipsis]
    elif d.flag(0.3):
        del items[d.integer(0, len(items)) :]
    while d.flag(0.25):
        items.insert(d.integer(0, len(items)), None)

    masks = dict.fromkeys(MASKS, 0)
    rows = []
    for i, item in enumerate(items):
        is_range, is_index = isinstance(item, slice), isinstance(item, int)
        open_ends = [item.start is None, item.stop is None] if is_range else [d.flag(0.1), d.flag(0.1)]
        for name, is_set in zip(MASKS, [*open_ends, item is Ellipsis, item is None, is_index]):
            masks[name] |= is_set << i
        rows.append([item.start or 0, item.stop or 0, item.step] if is_range else [item if is_index else 0, 0, 1])
    bounds = array(rows, d.pick(*INDICES)).reshape(-1, 3).T
    return list(bounds), masks, list(np.broadcast_to(0, shape)[tuple(items)].shape)


def row_indices(d: Draw, shape: Shape, limit: int, dtype: DType | None = None) -> np.ndarray:
    """Indices below `limit`; rarely not."""
    dtype = dtype or d.pick(*INDICES)
    return d.tensor(shape, dtype, -1, limit) if d.rarely() else d.indices(shape, limit, dtype)


def index_tuples(d: Draw, shape: Shape, dtype: DType, least_depth: int = 1) -> tuple[np.ndarray, Shape]:
    """N-dimensional indices into `shape`, and the shape of what they select."""
    depth = d.integer(least_depth, len(shape))
    outer = d.shape((least_depth, 2), high=9)
    columns = [row_indices(d, outer, size, dtype) for size in shape[:depth]]
    indices = np.stack(columns, -1) if depth else d.indices([*outer, 0], 1, dtype)
    return indices, [*outer, *shape[depth:]]


def bad_indices_policy(d: Draw) -> dict[str, Any]:
    return d.attrs(bad_indices_policy=d.pick("", "IGNORE", "ERROR", "DEFAULT"))
