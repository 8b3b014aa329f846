"""How many times as fast tfmini is as the fastest correct peer."""

from __future__ import annotations

import json
import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple


class Timing(NamedTuple):
    model: str
    runtime: str
    ms: float


@dataclass
class Speedup:
    ours: Timing
    peer: Timing

    @property
    def ratio(self) -> float:
        return self.peer.ms / self.ours.ms


def correct_timings(results: list[dict[str, Any]]) -> list[Timing]:
    return [Timing(row["model"], row["runtime"], row["p50_ms"]) for row in results if row["status"] == "ok"]


def parse_timings(text: str) -> list[Timing]:
    """Reads a result of bench.peers, or lines of model, runtime and milliseconds. Raises ValueError."""
    if text.lstrip().startswith("{"):
        try:
            return correct_timings(json.loads(text)["results"])
        except (KeyError, TypeError) as error:
            raise ValueError(f"this JSON is not a result of bench.peers: {error!r}") from error
    timings = []
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            model, runtime, ms = (cell.strip() for cell in re.split("," if "," in line else r"\s+", line.strip()))
            timings.append(Timing(model, runtime, float(ms)))
        except ValueError:
            raise ValueError(f"line {number} is not a model, a runtime and milliseconds: '{line}'") from None
        if not 0 < timings[-1].ms < math.inf:
            raise ValueError(f"line {number}: a time cannot be {ms}")
    return timings


def speedups(timings: list[Timing]) -> list[Speedup]:
    """One for each model that has a time for tfmini and for a peer."""
    found = []
    for ours in (timing for timing in timings if timing.runtime == "tfmini"):
        peers = [timing for timing in timings if timing.model == ours.model and timing.runtime != "tfmini"]
        if peers:
            found.append(Speedup(ours, min(peers, key=lambda timing: timing.ms)))
    return found
