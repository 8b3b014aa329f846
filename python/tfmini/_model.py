from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from tfmini import _native
from tfmini._arguments import is_interruptible, one_or_many, seconds
from tfmini._messages import Error
from tfmini._pickling import Origin, Packed
from tfmini._reports import ModelReport, Signature, TensorInfo
from tfmini._values import to_feed


@dataclass(frozen=True)
class Operation:
    """A node. Fetching it runs it for its effect, and gives None."""

    name: str
    _model: Model = field(repr=False, compare=False)

    @property
    def outputs(self) -> list[TensorInfo]:
        outputs: list[TensorInfo] = []
        while (output := self._model._find(f"{self.name}:{len(outputs)}")) is not None:
            outputs.append(output)
            if output.dtype is None:  # An unknown op does not tell how many it has.
                break
        return outputs


class Model:
    """An imported graph and its weights. It never changes, so threads and sessions may share it.

    `source` is the path of a GraphDef, a SavedModel folder, a .meta or an archive, or the bytes of one file.
    The options are those of tfmini-run; `limits` maps names such as "memory_bytes" to numbers, and `restore=False`
    reads no weights.
    """

    def __init__(
        self,
        source: str | os.PathLike[str] | bytes | bytearray | memoryview,
        *,
        signature: str | None = None,
        tags: str | Iterable[str] = (),
        checkpoint: str | os.PathLike[str] | None = None,
        op_lists: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
        plugins: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
        strict: bool = False,
        restore: bool = True,
        limits: Mapping[str, int] | None = None,
        allow_read: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
        timeout: float | None = None,
    ) -> None:
        for name, value in (limits or {}).items():
            if name not in _native.limit_names:
                raise Error(f"there is no limit {name!r}; the names are {', '.join(_native.limit_names)}")
            if not 0 < value < 2**64:
                raise Error(f"the limit {name} takes a whole number above 0, not {value}")
        content = bytes(source) if isinstance(source, (bytes, bytearray, memoryview)) else os.fsdecode(source)
        tags, op_lists, plugins, allow_read = map(one_or_many, (tags, op_lists, plugins, allow_read))
        self._native = _native.load(
            content,
            signature or "",
            one_or_many(tags),
            checkpoint or "",
            one_or_many(op_lists),
            one_or_many(plugins),
            bool(strict),
            bool(restore),
            {name: int(value) for name, value in (limits or {}).items()},
            one_or_many(allow_read),
            seconds(timeout),
            is_interruptible(),
        )
        self._described: dict[str, TensorInfo] = {}
        self._origin: Origin | Packed = Origin(
            content, os.fsdecode(checkpoint) if checkpoint else None, self._native.files()
        )
        paths = {"op_lists": op_lists, "plugins": plugins, "allow_read": allow_read}
        self._options: dict[str, Any] = {
            **{option: [os.path.abspath(path) for path in one_or_many(given)] for option, given in paths.items()},
            **{
                "signature": signature,
                "tags": tags,
                "strict": strict,
                "restore": restore,
                "limits": dict(limits or {}),
            },
        }

    def __reduce__(self) -> tuple[Callable[[Packed, dict[str, Any]], Model], tuple[Packed, dict[str, Any]]]:
        return _unpickled, (self._origin if isinstance(self._origin, Packed) else self._origin.pack(), self._options)

    def __deepcopy__(self, memo: object) -> Model:
        return self

    @cached_property
    def signatures(self) -> dict[str, Signature]:
        """By key. A SavedModel that has none offers its object's functions."""
        return {signature.key: signature for signature in self._native.signatures()}

    @cached_property
    def inputs(self) -> tuple[TensorInfo, ...]:
        """The signature's inputs, or else the graph's placeholders."""
        return self._native.inputs()

    @cached_property
    def outputs(self) -> tuple[TensorInfo, ...]:
        """The signature's outputs, or else the results that nothing in the graph reads."""
        return self._native.outputs()

    def tensors(self) -> tuple[TensorInfo, ...]:
        """The outputs and the tensors that they are computed from, in an order in which they can be computed."""
        return self._native.tensors()

    def describe(self, name: str) -> TensorInfo:
        """Any tensor, by "node", "node:1" or a signature key."""
        if name not in self._described:
            self._described[name] = self._native.describe(name)
        return self._described[name]

    def get_tensor_by_name(self, name: str) -> TensorInfo:
        """`describe`, under the name that tf.Graph has for it."""
        return self.describe(name)

    def get_operation_by_name(self, name: str) -> Operation:
        """As in tf.Graph, but a wrong name fails only when it is used."""
        return Operation(name, self)

    def inspect(self) -> ModelReport:
        """What the file holds and what tfmini makes of it. Works on graphs that cannot run."""
        return self._native.inspect()

    def freeze(
        self,
        path: str | os.PathLike[str],
        *,
        inputs: str | TensorInfo | Iterable[str | TensorInfo] = (),
        outputs: str | TensorInfo | Iterable[str | TensorInfo] | None = None,
        fixed: Mapping[Any, Any] | None = None,
    ) -> None:
        """Writes a self-contained GraphDef that computes `outputs`, by default the model's, and is cut at `inputs`.

        The tensors in `fixed` become constants, and the branches that they rule out go.
        """
        values = {self._name_of(tensor, "inputs"): value for tensor, value in (fixed or {}).items()}
        kept = self.outputs if outputs is None else outputs
        self._native.freeze(
            path,
            [self._name_of(tensor, "inputs") for tensor in one_or_many(inputs)],
            [self._name_of(tensor, "outputs") for tensor in one_or_many(kept)],
            list(values),
            [to_feed(name, value, 0) for name, value in values.items()],
        )

    def _name_of(self, thing: Any, among: Literal["inputs", "outputs"]) -> str:
        """Takes a name, or an object that has one, such as a TensorInfo or a tensor of TensorFlow."""
        if isinstance(thing, TensorInfo) and thing.name != thing.tensor:
            # The key of another signature may mean another tensor in the chosen one.
            is_own = any((own.name, own.tensor) == (thing.name, thing.tensor) for own in getattr(self, among))
            return thing.name if is_own else thing.tensor
        name = thing if isinstance(thing, str) else getattr(thing, "name", None)
        if not isinstance(name, str):
            raise TypeError(f"a tensor is named by a str or a TensorInfo, not by {type(thing).__name__}")
        return name

    def _find(self, name: str) -> TensorInfo | None:
        try:
            return self.describe(name)
        except Error as error:
            if error.code != "not_found":
                raise
        return None


def _unpickled(packed: Packed, options: dict[str, Any]) -> Model:
    with tempfile.TemporaryDirectory(prefix="tfmini-") as folder:
        packed.unpack(folder)
        checkpoint = packed.checkpoint and os.path.join(folder, packed.checkpoint)
        model = Model(os.path.join(folder, packed.source), checkpoint=checkpoint, **options)
    model._origin = packed
    return model
