"""Plain data about a model, a plan and the GPUs. The native module fills the fields in this order."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class TensorInfo:
    """A tensor. It can be fetched, and be a key of a feed_dict."""

    name: str  # A signature key, or else the same as `tensor`.
    tensor: str  # "node:index".
    dtype: str | None  # NumPy's name where it has one. None if an unknown op hides it.
    shape: tuple[int | None, ...] | None  # None for an unknown dimension or rank.
    has_default: bool  # An input that need not be fed.


@dataclass(frozen=True)
class Signature:
    key: str
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]


@dataclass(frozen=True)
class Finding:
    """Something that holds for a number of nodes of one op."""

    op: str
    text: str
    first_node: str
    nodes: int


@dataclass(frozen=True)
class ModelReport:
    format: str
    producer: int
    nodes: int
    functions: int
    oldest_release: str | None  # The TensorFlow releases that can have written the file; None for an open end.
    newest_release: str | None
    release_evidence: tuple[str, ...]
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    signatures: tuple[Signature, ...]
    op_counts: dict[str, int]
    missing_ops: tuple[Finding, ...]  # Those that `outputs` need.
    merges: tuple[Finding, ...]
    adaptations: tuple[Finding, ...]
    warnings: tuple[Finding, ...]
    other_missing_ops: tuple[Finding, ...]
    runs: bool  # Whether `outputs` can be computed from `inputs`.
    problem: str | None  # Why not.


@dataclass(frozen=True)
class StepInfo:
    """One step of a plan."""

    op: str
    nodes: tuple[str, ...]
    backend: str  # "cpu", "mkl", "gpu" or "plugin".
    kernel: str
    declined: tuple[str, ...]  # Why faster kernels were passed over.
    loop_depth: int
    reads: tuple[int, ...]  # The steps whose results it takes.
    feeds: tuple[str, ...]
    fetches: tuple[str, ...]


@dataclass(frozen=True)
class StepEvent:
    """One execution of a step."""

    step: int
    start_us: float
    duration_us: float
    device_us: float


@dataclass(frozen=True)
class Profile:
    steps: tuple[StepInfo, ...]
    events: tuple[StepEvent, ...]


@dataclass(frozen=True)
class GpuInfo:
    ordinal: int  # The N of "gpu:N".
    name: str
    architecture: str
    total_bytes: int
    free_bytes: int


@dataclass(frozen=True)
class DeviceReport:
    gpus: tuple[GpuInfo, ...]
    problem: str | None  # Why there are none.
    driver: str | None
    cuda: str | None
    cudnn: str | None
    cublas: str | None
