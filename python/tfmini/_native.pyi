from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, final

from tfmini._reports import DeviceReport, ModelReport, Signature, StepEvent, StepInfo, TensorInfo

version: str
limit_names: list[str]

@final
class DeviceArray:
    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

@final
class Model:
    def inputs(self) -> tuple[TensorInfo, ...]: ...
    def outputs(self) -> tuple[TensorInfo, ...]: ...
    def signatures(self) -> tuple[Signature, ...]: ...
    def tensors(self) -> tuple[TensorInfo, ...]: ...
    def files(self) -> list[Path]: ...
    def describe(self, name: str, /) -> TensorInfo: ...
    def inspect(self) -> ModelReport: ...
    def freeze(
        self,
        path: str | PathLike[str],
        inputs: Iterable[str],
        outputs: Iterable[str],
        names: list[str],
        values: list[Any],
        /,
    ) -> None: ...

@final
class Session:
    def __init__(
        self,
        model: Model,
        device: str,
        threads: int,
        disable: Iterable[str],
        precision: int,
        stream: int,
        results_on_device: bool,
        deterministic: bool,
        timeout: float,
        /,
    ) -> None: ...
    def run(
        self, names: list[str], values: list[Any], fetches: list[str], targets: list[str], interruptible: bool, /
    ) -> list[Any]: ...
    def profile(
        self, names: list[str], values: list[Any], fetches: list[str], targets: list[str], interruptible: bool, /
    ) -> tuple[tuple[StepInfo, ...], tuple[StepEvent, ...]]: ...
    def take_messages(self) -> list[tuple[bool, str]]: ...
    def cancel(self) -> None: ...

def load(
    source: str | bytes,
    signature: str,
    tags: Iterable[str],
    checkpoint: str | PathLike[str],
    op_lists: Sequence[str | PathLike[str]],
    plugins: Sequence[str | PathLike[str]],
    strict: bool,
    restore: bool,
    limits: dict[str, int],
    allow_read: Sequence[str | PathLike[str]],
    timeout: float,
    interruptible: bool,
    /,
) -> Model: ...
def optimizations() -> list[str]: ...
def list_devices() -> DeviceReport: ...
