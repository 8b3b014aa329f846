"""A model as a step of a Ray Data pipeline. It needs the extra `tfmini[ray]`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import ray

from tfmini._arguments import one_or_many
from tfmini._messages import Error
from tfmini._model import Model
from tfmini._session import Session

__all__ = ["Predictor"]


def _assigned_threads() -> int:
    """In an actor, the processors that Ray reserved for it; elsewhere 0, which means all."""
    if not ray.is_initialized() or ray.get_runtime_context().get_actor_id() is None:
        return 0
    return max(1, int(ray.get_runtime_context().get_assigned_resources().get("CPU", 1)))


def _is_ragged(column: np.ndarray) -> bool:
    return column.dtype == object and column.ndim == 1 and len(column) > 0 and isinstance(column[0], (np.ndarray, list))


def _stacked(column: np.ndarray) -> np.ndarray:
    """A column of lists, which Parquet gives as an array of arrays at each level, as one array if its rows agree."""
    if not _is_ragged(column):
        return column
    rows = [_stacked(np.asarray(row)) for row in column]
    return np.stack(rows) if len({row.shape for row in rows}) == 1 else column


def _part(column: np.ndarray, start: int, size: int) -> np.ndarray:
    """`size` rows from `start` on. Past the end, the last row repeats."""
    rows = column[start : start + size]
    if len(rows) < size:
        rows = np.concatenate([rows, np.repeat(rows[-1:], size - len(rows), axis=0)])
    if _is_ragged(stacked := _stacked(rows)):
        raise Error(f"the model takes {size} rows at once, but rows {start} to {start + size - 1} differ in shape")
    return stacked


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    if len({part.shape[1:] for part in parts}) == 1:
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
    column = np.empty(sum(map(len, parts)), dtype=object)
    for index, row in enumerate(row for part in parts for row in part):
        column[index] = row
    return column


class Predictor:
    """A class for `Dataset.map_batches`, which makes one in each worker, and so loads the model once there.

    `model` is a path that every worker can read, or the bytes of a frozen graph. `inputs` maps tensors to the columns
    that feed them, and `outputs` maps new columns to tensors; by default each of the model's has its node's name or
    signature key. `feeds` are the same for every batch. The columns in `keep`, by default all that are not fed, pass
    through. `model_options` and `session_options` go to Model and Session.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | bytes,
        *,
        inputs: Mapping[str, str] | None = None,
        outputs: Mapping[str, str] | None = None,
        feeds: Mapping[str, Any] | None = None,
        keep: str | Iterable[str] | None = None,
        model_options: Mapping[str, Any] | None = None,
        session_options: Mapping[str, Any] | None = None,
    ) -> None:
        graph = Model(model, **(model_options or {}))
        self._session = Session(graph, **{"threads": _assigned_threads(), **(session_options or {})})
        self._feeds = dict(feeds or {})
        fed = {graph.describe(name).tensor for name in self._feeds}
        unfed = [info.name for info in graph.inputs if not info.has_default and info.tensor not in fed]
        self._inputs = dict(inputs or {name: name.removesuffix(":0") for name in unfed})
        self._outputs = dict(outputs or {info.name.removesuffix(":0"): info.name for info in graph.outputs})
        self._keep = None if keep is None else one_or_many(keep)
        if not self._inputs:
            raise Error("the model has no input for a column; name a tensor and its column in `inputs`")
        shapes = [graph.describe(name).shape for name in self._inputs]
        # An input of rank 0, such as an encoded picture, takes one row without a batch axis.
        self._scalars = {name for name, shape in zip(self._inputs, shapes, strict=True) if shape == ()}
        self._fixed_rows = 1 if self._scalars else next((shape[0] for shape in shapes if shape and shape[0]), None)

    def __call__(self, batch: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Gives one row for each row. Rows of unequal shapes run one at a time."""
        keep = [name for name in batch if name not in self._inputs.values()] if self._keep is None else self._keep
        for column in [*self._inputs.values(), *keep]:
            if column not in batch:
                raise Error(f"the batch has no column {column!r}; its columns are {list(batch)}", "not_found")
        if clashes := [column for column in keep if column in self._outputs]:
            raise Error(f"outputs would replace the columns {clashes}; rename them in `outputs`, or set `keep`")
        columns = {name: _stacked(batch[column]) for name, column in self._inputs.items()}
        rows = len(next(iter(columns.values())))
        if rows == 0:
            return {}
        size = self._fixed_rows or (1 if any(map(_is_ragged, columns.values())) else rows)
        parts = [self._run(columns, start, size, rows) for start in range(0, rows, size)]
        return {name: batch[name] for name in keep} | {
            name: _joined([part[name] for part in parts]) for name in self._outputs
        }

    def _run(self, columns: dict[str, np.ndarray], start: int, size: int, rows: int) -> dict[str, np.ndarray]:
        feeds = {
            name: column[start] if name in self._scalars else _part(column, start, size)
            for name, column in columns.items()
        }
        results = {}
        for name, result in self._session.run(self._outputs, self._feeds | feeds).items():
            values = np.asarray(result, dtype=object if isinstance(result, bytes) else None)
            if self._scalars:
                values = values[np.newaxis]
            if values.shape[:1] != (size,):
                raise Error(f"output {self._outputs[name]!r} has the shape {values.shape} for a batch of {size} rows")
            results[name] = values[: rows - start]
        return results
