"""The source of a draw's decisions, which records them so that a draw can be replayed with simpler ones."""

from __future__ import annotations

import random
import sys
from collections import Counter
from types import FrameType
from typing import Dict, Sequence, Tuple

# A decision is known by its call stack and by how often that stack has occurred. Unlike a position in a sequence,
# that key survives a change of earlier decisions, such as a lower rank.
Record = Dict[Tuple[int, int], int]


class RejectedError(Exception):
    """The draw is of no use and is replaced by another."""


class Choices:
    """Hands out small integers, of which 0 is the simplest. Call stacks are taken up to the creator's frame."""

    def __init__(self, seed: str, replay: Record | None = None) -> None:
        self.record: Record = {}
        self._random = random.Random(seed)
        self._replay = replay
        self._seen: Counter[int] = Counter()
        self._root = sys._getframe(1)

    def below(self, count: int) -> int:
        if count < 1:
            raise ValueError("there is nothing to choose from")
        return self._decide(count, self._random.randrange(count))

    def weighted(self, weights: Sequence[float]) -> int:
        return self._decide(len(weights), self._random.choices(range(len(weights)), weights)[0])

    def chance(self, probability: float) -> bool:
        if probability <= 0 or probability >= 1:
            return probability >= 1
        return self._decide(2, int(self._random.random() < probability)) == 1

    def _decide(self, count: int, fresh: int) -> int:
        stack = []
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame is not self._root:
            stack.append((frame.f_code.co_firstlineno, frame.f_lasti))
            frame = frame.f_back
        site = hash(tuple(stack))
        key = (site, self._seen[site])
        self._seen[site] += 1
        self.record[key] = fresh if self._replay is None else min(self._replay.get(key, 0), count - 1)
        return self.record[key]
