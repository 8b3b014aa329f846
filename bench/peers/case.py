"""A model's folder, and how it is to be run."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

CASE_FILES = ("graph.pb", "inputs.npz", "expected.npz")


class Absent(Exception):
    """The runtime is not installed, or has no form of the model."""


@dataclass
class Case:
    folder: Path
    device: str
    precision: str
    threads: int
    seconds: float

    @property
    def graph(self) -> Path:
        return self.folder / "graph.pb"

    def feeds(self) -> dict[str, np.ndarray]:
        return dict(np.load(self.folder / "inputs.npz"))

    def fetches(self) -> list[str]:
        """On a GPU only the first, as in `tfmini-bench --suite gpu`."""
        names = np.load(self.folder / "expected.npz").files
        return names[:1] if self.device == "gpu" else names

    def error(self, outputs: list[np.ndarray]) -> float:
        expected = np.load(self.folder / "expected.npz")
        return max(relative_error(np.asarray(outputs[i]), expected[name]) for i, name in enumerate(self.fetches()))


def tensor_name(name: str) -> str:
    return name if ":" in name else name + ":0"


def relative_error(got: np.ndarray, want: np.ndarray) -> float:
    """The largest difference, as a share of the largest finite expected value."""
    if got.shape != want.shape:
        return math.inf
    if want.dtype.kind in "SU":
        return 0 if np.array_equal(got.astype("S"), want.astype("S")) else math.inf
    got, want = got.astype(np.complex128), want.astype(np.complex128)
    differs = (got != want) & ~(np.isnan(got) & np.isnan(want))
    if not differs.any():
        return 0
    largest = np.abs(want[np.isfinite(want)]).max(initial=0)
    error = np.abs(got[differs] - want[differs]).max()
    return float(error / largest) if np.isfinite(error) and largest > 0 else math.inf
