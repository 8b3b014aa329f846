"""What a draw function returns."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Case:
    """A GraphDef, the arrays to feed by tensor name, and the names to fetch."""

    graph: Any
    feeds: dict[str, Any]
    fetches: list[str]
    tolerance: float | None = None  # None: that of the least precise float type involved.
    reference: Case | None = None  # What TensorFlow runs in its place.
    allowed: list[Any] | None = None  # For each fetch, each element's largest error. It overrides the tolerance.

    def within(self, tolerance: float | None) -> Case:
        return replace(self, tolerance=tolerance)

    def exact(self) -> Case:
        return self.within(0.0)

    def allowing(self, *errors: Any) -> Case:
        """Judges each element by itself: `errors` has an array for each fetch, of that fetch's shape."""
        return replace(self, allowed=list(errors))

    def answered_by(self, reference: Case) -> Case:
        """For a graph that TensorFlow cannot run on a CPU: `reference` computes the same fetches in another way."""
        return replace(self, reference=reference)

    def only(self, *positions: int) -> Case:
        """Keeps some fetches, for an op whose other outputs are unspecified."""
        return replace(self, fetches=[self.fetches[position] for position in positions])
