"""The object that a draw function takes its decisions from."""

from __future__ import annotations

import math
from typing import Any, Iterable, List, NoReturn, Sequence, TypeVar

import numpy as np
import tensorflow as tf

from tools.differential.case import Case
from tools.differential.choices import Choices, RejectedError
from tools.differential.differences import Difference
from tools.differential.graph import Graph
from tools.differential.op_defs import allowed_types, attr_def, op_def
from tools.differential.tensors import DType, array
from tools.differential.values import random_values

Shape = List[int]
T = TypeVar("T")

_TYPE_WEIGHTS = {tf.float32: 5, tf.int32: 2}
_LARGE_DIMS = (7, 8, 9, 15, 16, 17, 31, 33, 64, 67, 130, 257, 1031)
_TIMED_DIMS = (24, 48, 64, 100, 256, 512, 4096, 50_000)


class Draw:
    """Seeded decisions for one case of `op`. Bounds are inclusive; shrinking moves towards the first option."""

    def __init__(self, op: str, choices: Choices, small: bool, timed: bool = False) -> None:
        self.op = op
        self.op_def = op_def(op)
        self.small = small  # The case is meant for a golden file.
        self.large = timed or choices.chance(0 if small else 0.1)
        self.max_elements = 48 if small else 1_000_000 if timed else 70_000 if self.large else 600
        self._timed = timed  # The case is valid, and large enough to be timed.
        self.difference: Difference | None = None
        self._choices = choices

    def pick(self, *options: T) -> T:
        return options[self._choices.below(len(options))]

    def integer(self, low: int, high: int) -> int:
        """Shrinks towards the value nearest to 0."""
        count = int(high) - int(low) + 1
        return int(low) + (min(max(-int(low), 0), count - 1) + self._choices.below(count)) % count

    def integers(self, count: int, low: int, high: int) -> list[int]:
        return [self.integer(low, high) for _ in range(count)]

    def real(self, low: float, high: float) -> float:
        return low + (high - low) * self._choices.below(1001) / 1000

    def flag(self, probability: float = 0.5) -> bool:
        return self._choices.chance(probability)

    def rarely(self) -> bool:
        """Guards the branch that makes an input invalid."""
        return not self._timed and self._choices.chance(0.04)

    def permutation(self, count: int) -> list[int]:
        left = list(range(count))
        return [left.pop(self._choices.below(len(left))) for _ in range(count)]

    def rng(self) -> np.random.Generator:
        """For bulk values that `tensor` cannot give."""
        return np.random.default_rng(self._choices.below(2**32))

    def has(self, attr: str) -> bool:
        return any(each.name == attr for each in self.op_def.attr)

    def attrs(self, *names: str, **values: Any) -> dict[str, Any]:
        """Random values for the named bool, enum and type attrs, plus `values`; less those that the op lacks."""
        drawn = {name: self.attr(name) for name in names if self.has(name)}
        return {**drawn, **{name: value for name, value in values.items() if self.has(name)}}

    def attr(self, name: str, op: str | None = None) -> Any:
        """A random value for a bool attr, a type attr, or a string attr with allowed values."""
        attr = attr_def(op or self.op, name)
        if attr.type == "bool":
            return self.flag()
        if attr.type == "type":
            return self.dtype(name, op=op)
        if not attr.allowed_values.list.s:
            raise ValueError(f"the OpDef lists no values for '{name}'")
        return self.pick(*attr.allowed_values.list.s).decode()

    def dtype(self, attr: str = "T", among: Iterable[DType | str] | None = None, op: str | None = None) -> DType:
        """A type that the OpDef allows for `attr` and that has a CPU kernel, most often float32."""
        options = allowed_types(op or self.op, attr)
        if among is not None:
            wanted = {tf.as_dtype(each) for each in among}
            options = [each for each in options if each in wanted]
        if not options:
            self.reject(f"no type is left for '{attr}'")
        return options[self._choices.weighted([_TYPE_WEIGHTS.get(each, 1) for each in options])]

    def dim(self, low: int = 0, high: int | None = None) -> int:
        """Mostly 1 to 5, seldom 0; in a large draw often a size around a SIMD width or beyond."""
        if low == 0 and (high == 0 or self.flag(0.04)):
            return 0
        low = max(low, 1)
        size = self.integer(low, low + (3 if self.small else 4))
        if self._timed:
            size = max(low, self.pick(*_TIMED_DIMS))
            high = high if high is None or high < 9 else 4 * high  # Such a bound only keeps a case quick.
        elif self.large and self.flag(0.6):
            size = max(low, self.pick(*_LARGE_DIMS))
        return size if high is None or size <= high else low + (size - low) % (high - low + 1)

    def shape(self, rank: int | tuple[int, int] = (0, 4), low: int = 0, high: int | None = None) -> Shape:
        """`rank` is a number or a range; `low=1` rules out empty shapes. Holds at most `max_elements` if it can."""
        count = rank if isinstance(rank, int) else self.integer(*rank)
        dims = [self.dim(low, high) for _ in range(count)]
        floor = max(low, 1)
        while math.prod(max(size, 1) for size in dims) > self.max_elements and max(dims) > floor:
            dims[dims.index(max(dims))] = max(floor, (max(dims) + 1) // 2)
        return dims

    def broadcastable(self, shape: Sequence[int]) -> Shape:
        """A shape that broadcasts to `shape`."""
        start = self.integer(0, len(shape)) if self.flag(0.4) else 0
        return [1 if self.flag(0.3) else size for size in shape[start:]]

    def broadcast_shapes(self, count: int = 2, rank: int | tuple[int, int] = (0, 5), low: int = 0) -> list[Shape]:
        full = self.shape(rank, low)
        return [self.broadcastable(full) if self.flag(0.6) else list(full) for _ in range(count)]

    def axis(self, rank: int) -> int:
        """From -rank to rank - 1; 0 for a scalar."""
        return self.integer(-rank, rank - 1) if rank else 0

    def axes(self, rank: int, count: int | None = None) -> list[int]:
        """Distinct axes in any order, some of them negative."""
        chosen = self.permutation(rank)[: self.integer(0, rank) if count is None else count]
        return [axis - rank if self.flag(0.3) else axis for axis in chosen]

    def tensor(
        self,
        shape: Sequence[int] | None = None,
        dtype: DType | str = tf.float32,
        low: float | None = None,
        high: float | None = None,
        edge: bool | float = False,
    ) -> np.ndarray:
        """`edge=True` mixes NaN, infinities, -0 or integer limits into 30% of tensors; a number sets that share."""
        dims = self.shape() if shape is None else list(shape)
        if math.prod(dims) > 2_000_000:
            self.reject("a tensor is too large")
        with_edges = not self._timed and self.flag(0.3 if edge is True else edge)
        coarse = not self.flag(0.75)
        return random_values(self.rng(), dims, tf.as_dtype(dtype), (low, high), coarse=coarse, edge=with_edges)

    def indices(self, shape: Sequence[int], limit: int, dtype: DType | str = tf.int32) -> np.ndarray:
        """Values from 0 to limit - 1; zeros if there are none."""
        return self.tensor(shape, dtype, 0, max(limit - 1, 0))

    def distinct(self, shape: Sequence[int], dtype: DType | str = tf.float32) -> np.ndarray:
        """Values without ties, as far as the type has enough of them."""
        values = self.rng().permutation(math.prod(shape)).reshape(shape)
        return array((values - values.size // 2) / 4 if tf.as_dtype(dtype).is_floating else values, dtype)

    def graph(self, ordered: bool = True) -> Graph:
        """If `ordered`, each node that touches state runs after the previous such node."""
        return Graph(self._choices, ordered)

    def call(self, *inputs: Any, **attrs: Any) -> Case:
        """The case that runs `op` once and fetches all its outputs."""
        graph = self.graph()
        return graph.fetch(graph.op(self.op, *inputs, **attrs))

    def known(self, difference: Difference, when: Any = True) -> None:
        """Marks the case as one where tfmini may differ on purpose."""
        if when:
            self.difference = difference

    def reject(self, reason: str = "rejected by the draw function") -> NoReturn:
        raise RejectedError(reason)
