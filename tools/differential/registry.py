"""Finds the draw functions."""

from __future__ import annotations

import importlib
from dataclasses import dataclass, field
from typing import Callable, Iterable, Sequence

from tools.differential.case import Case
from tools.differential.differences import family_names
from tools.differential.draw import Draw

DrawFunction = Callable[[Draw], Case]


@dataclass
class Target:
    """An op, or a kind of graph, with the functions of one family that draw it."""

    family: str
    op: str
    weight: int
    golden: int
    golden_bytes: int
    functions: list[DrawFunction] = field(default_factory=list)


TARGETS: dict[tuple[str, str], Target] = {}


def draws(
    *ops: str | Iterable[str], weight: int = 1, golden: int = 8, golden_bytes: int = 2000
) -> Callable[[DrawFunction], DrawFunction]:
    """Registers a draw function for ops, given as lists or as strings of names separated by spaces.

    `weight` multiplies each op's share of a fuzz run. Its golden file gets `golden` cases, of at most `golden_bytes`
    each where such cases can be found. An op with several functions takes these settings from the first.
    """

    def register(function: DrawFunction) -> DrawFunction:
        family = function.__module__.rpartition(".")[2]
        for names in ops:
            for op in names.split() if isinstance(names, str) else names:
                target = TARGETS.setdefault((family, op), Target(family, op, weight, golden, golden_bytes))
                target.functions.append(function)
        return function

    return register


def load_targets(families: Sequence[str] = (), ops: Sequence[str] = ()) -> list[Target]:
    """Imports the families, or all of them, and returns their targets; only those for `ops`, if any are given."""
    chosen = families or family_names()
    for family in chosen:
        importlib.import_module(f"tools.differential.draws.{family}")
    return [target for (family, op), target in sorted(TARGETS.items()) if family in chosen and (not ops or op in ops)]
