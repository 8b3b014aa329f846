from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from types import TracebackType
from typing import Any, Literal

from tfmini import _native
from tfmini._arguments import is_interruptible, one_or_many, seconds
from tfmini._messages import Error, report
from tfmini._model import Model, Operation
from tfmini._reports import Profile, TensorInfo
from tfmini._values import from_result, to_feed

_PRECISIONS = ("fp32", "tf32", "fp16", "bf16")  # In the order of tfmini::Precision.


def _map_leaves(change: Callable[[Any], Any], nest: Any) -> Any:
    if isinstance(nest, (list, tuple)):
        items = [_map_leaves(change, item) for item in nest]
        return type(nest)(*items) if hasattr(nest, "_fields") else type(nest)(items)
    if not isinstance(nest, str) and isinstance(nest, Mapping):
        return {key: _map_leaves(change, item) for key, item in nest.items()}
    return change(nest)


class Session:
    """Runs a model. It holds the options, the working memory and the variables that runs write.

    `graph` is a Model, or what one is loaded from. Threads that share a session take turns; for runs side by side, give
    each its own. The options are those of tfmini-run, and `timeout` is for each run. `stream` is the address of a CUDA
    stream to queue the work on. With `results_on_device`, results stay on the GPU, as objects for `from_dlpack`.
    """

    def __init__(
        self,
        graph: Model | str | os.PathLike[str] | bytes,
        *,
        device: str = "auto",
        threads: int = 0,
        precision: Literal["fp32", "tf32", "fp16", "bf16"] = "fp32",
        deterministic: bool = False,
        disable: str | Iterable[str] = (),
        timeout: float | None = None,
        stream: int | None = None,
        results_on_device: bool = False,
    ) -> None:
        if precision not in _PRECISIONS:
            raise Error(f"precision takes {', '.join(_PRECISIONS)}, not {precision!r}")
        self._graph = graph if isinstance(graph, Model) else Model(graph)
        self._stream = stream or 0
        self._lock = threading.Lock()
        self._native: _native.Session | None = _native.Session(
            self._graph._native,
            device,
            threads,
            one_or_many(disable),
            _PRECISIONS.index(precision),
            self._stream,
            bool(results_on_device),
            bool(deterministic),
            seconds(timeout),
        )
        _sessions.add(self)
        report(self._native.take_messages(), stacklevel=2)

    @property
    def graph(self) -> Model:
        return self._graph

    def run(self, fetches: Any, feed_dict: Mapping[Any, Any] | None = None) -> Any:
        """Computes `fetches`: a tensor, or lists, tuples and dicts of them. The results come in the same structure.

        A tensor is a name or a TensorInfo. An Operation, or the name of a node without outputs, runs for its effect and
        gives None. A feed is an array, an object with __dlpack__, or what NumPy makes an array of. It is read in place,
        so no thread may change it during the run.
        """
        results, places = self._call(_native.Session.run, fetches, feed_dict)
        remaining = iter(places)
        return _map_leaves(
            lambda _: None if (place := next(remaining)) is None else from_result(results[place]), fetches
        )

    def __call__(self, /, *only: Any, **inputs: Any) -> dict[str, Any]:
        """The model's outputs by their names, from its inputs by theirs. A model's only input needs no name."""
        if only:
            needed = [tensor for tensor in self._graph.inputs if not tensor.has_default] or self._graph.inputs
            if len(only) > 1 or len(needed) != 1 or needed[0].name in inputs:
                raise Error(f"give the inputs by name: {', '.join(repr(tensor.name) for tensor in self._graph.inputs)}")
            inputs[needed[0].name] = only[0]
        outputs: dict[str, Any] = self.run({tensor.name: tensor for tensor in self._graph.outputs}, inputs)
        return outputs

    def run_signature(self, key: str, /, **inputs: Any) -> dict[str, Any]:
        """The same for any of `Model.signatures`. They all share the session's state."""
        if (signature := self._graph.signatures.get(key)) is None:
            raise Error(f"the model has no signature {key!r}; it has {list(self._graph.signatures)}", "not_found")
        known: dict[str, TensorInfo] = {tensor.name: tensor for tensor in signature.inputs}
        if unknown := [name for name in inputs if name not in known]:
            raise Error(f"the signature {key!r} has no input {unknown[0]!r}; it takes {list(known)}", "not_found")
        feeds = {known[name]: value for name, value in inputs.items()}
        outputs: dict[str, Any] = self.run({tensor.name: tensor for tensor in signature.outputs}, feeds)
        return outputs

    def profile(self, fetches: Any, feed_dict: Mapping[Any, Any] | None = None) -> Profile:
        """Runs once, and gives the plan and the time of each step. The first run of a plan also sets up its kernels."""
        return Profile(*self._call(_native.Session.profile, fetches, feed_dict)[0])

    def cancel(self) -> None:
        """From another thread, stops the run in progress with the code "cancelled". The session stays usable."""
        if (native := self._native) is not None:
            native.cancel()

    def close(self) -> None:
        """Frees the session's memory, once the run in progress has ended. Results stay valid."""
        with self._lock:
            self._native = None

    def __enter__(self) -> Session:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()

    def _call(
        self, method: Callable[..., Any], fetches: Any, feed_dict: Mapping[Any, Any] | None
    ) -> tuple[Any, list[int | None]]:
        """Also gives each leaf of `fetches` its place among the results."""
        tensors: list[str] = []
        targets: list[str] = []
        places: list[int | None] = []

        def add(fetch: Any) -> None:
            name = self._graph._name_of(fetch, "outputs")
            is_target = isinstance(fetch, Operation) or (":" not in name and self._graph._find(name) is None)
            places.append(None if is_target else len(tensors))
            (targets if is_target else tensors).append(name)

        _map_leaves(add, fetches)
        names, values = [], []
        for key, value in (feed_dict or {}).items():
            for tensor, feed in _pairs(key, value):
                name = self._graph._name_of(tensor, "inputs")
                names.append(name)
                values.append(self._feed(name, feed))
        messages: list[tuple[bool, str]] = []
        try:
            with self._lock:
                if self._native is None:
                    raise Error("the session is closed")
                try:
                    return method(self._native, names, values, tensors, targets, is_interruptible()), places
                finally:
                    messages = self._native.take_messages()
        finally:
            report(messages, stacklevel=3)

    def _feed(self, name: str, value: Any) -> Any:
        feed = to_feed(name, value, self._stream)
        # NumPy takes an empty list for floats.
        if type(value) is list and getattr(feed, "size", 1) == 0 and self._graph.describe(name).dtype == "string":
            return feed.shape, []
        return feed


_sessions: weakref.WeakSet[Session] = weakref.WeakSet()


def _renew_locks() -> None:
    """The thread that held one does not exist in the child of a fork."""
    for session in _sessions:
        session._lock = threading.Lock()


os.register_at_fork(after_in_child=_renew_locks)


def _pairs(key: Any, value: Any) -> list[tuple[Any, Any]]:
    """A key may be a tuple of tensors, such as an RNN's state, with a value for each."""
    if not isinstance(key, tuple):
        return [(key, value)]
    if len(key) != len(value):
        raise Error(f"a key of feed_dict has {len(key)} tensors, but its value has {len(value)} parts")
    return [pair for part, feed in zip(key, value, strict=True) for pair in _pairs(part, feed)]
