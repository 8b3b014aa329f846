"""Runs TensorFlow graphs of any age, without TensorFlow.

with tfmini.Session("frozen.pb") as session:
    scores = session.run("scores:0", {"image:0": image})
"""

from __future__ import annotations

from tfmini import _native
from tfmini._messages import Error, ModelWarning
from tfmini._model import Model, Operation
from tfmini._reports import (
    DeviceReport,
    Finding,
    GpuInfo,
    ModelReport,
    Profile,
    Signature,
    StepEvent,
    StepInfo,
    TensorInfo,
)
from tfmini._session import Session

__version__: str = _native.version

__all__ = [
    "DeviceReport",
    "Error",
    "Finding",
    "GpuInfo",
    "Model",
    "ModelReport",
    "ModelWarning",
    "Operation",
    "Profile",
    "Session",
    "Signature",
    "StepEvent",
    "StepInfo",
    "TensorInfo",
    "list_devices",
    "optimizations",
]


def list_devices() -> DeviceReport:
    """The GPUs, or why there are none."""
    return _native.list_devices()


def optimizations() -> list[str]:
    """The names that a session's `disable` takes, besides "all"."""
    return _native.optimizations()
