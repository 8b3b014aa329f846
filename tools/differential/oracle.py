"""Makes draws and answers them in a forked worker, because TensorFlow aborts or hangs on some inputs."""

from __future__ import annotations

import multiprocessing
import os
import resource
import traceback
from dataclasses import dataclass, field
from typing import Any

from tensorflow.core.framework.node_def_pb2 import NodeDef

from tools.differential.choices import Choices, Record, RejectedError
from tools.differential.draw import Draw
from tools.differential.registry import TARGETS
from tools.differential.session import RefusedError, run_case, time_case, with_constants_fed
from tools.differential.suite import encode_case

_TIMEOUT_SECONDS = 30
_MEMORY_BYTES = 6 << 30
_MAX_CASE_BYTES = 4 << 20


@dataclass(frozen=True)
class Request:
    family: str
    op: str
    seed: int
    number: int
    small: bool = False
    replay: Record | None = None  # Decisions to take in place of the seed's.
    timed: bool = False  # The entry gets TensorFlow's time in place of its answers.


@dataclass
class Answer:
    entry: NodeDef | None = None
    record: Record = field(default_factory=dict)
    skipped: str = ""  # Why there is no entry.


class DrawError(Exception):
    """A draw function raised an exception; the message is its traceback."""


def _answer(request: Request) -> Answer:
    choices = Choices(f"{request.op}/{request.seed}/{request.number}", request.replay)
    draw = Draw(request.op, choices, request.small, request.timed)
    case = draw.pick(*TARGETS[request.family, request.op].functions)(draw)
    if not case.fetches:
        raise ValueError("the case fetches nothing")
    name = f"{request.op}/{request.number}"
    if request.timed:
        case = with_constants_fed(case)
        entry = encode_case(name, request.op, case, [])
        entry.attr["seconds"].f = time_case(case)
        return Answer(entry, choices.record)
    try:
        expected = run_case(case.reference or case)
        if sum(values.nbytes for values in expected) > _MAX_CASE_BYTES:
            raise RejectedError("the outputs are too large")
        entry = encode_case(name, request.op, case, expected)
    except RefusedError as error:
        entry = encode_case(name, request.op, case, None)
        entry.attr["error"].s = str(error).encode(errors="replace")
    if draw.difference:
        entry.attr["known"].s = draw.difference.reason.encode()
    return Answer(entry, choices.record)


def _serve(connection: Any, parent_end: Any) -> None:
    parent_end.close()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    while True:
        request = connection.recv()
        try:
            connection.send(_answer(request))
        except RejectedError as error:
            connection.send(Answer(skipped=str(error)))
        except Exception:
            connection.send(DrawError(traceback.format_exc()))


class Oracle:
    """Load the families first, and run no TensorFlow op in this process: its threads would not survive the fork."""

    def __init__(self) -> None:
        self._worker: Any = None
        self._connection: Any = None

    def ask(self, request: Request) -> Answer:
        if self._worker is None:
            context = multiprocessing.get_context("fork")
            self._connection, child_end = context.Pipe()
            self._worker = context.Process(target=_serve, args=(child_end, self._connection), daemon=True)
            self._worker.start()
            child_end.close()
        try:
            self._connection.send(request)
            reply = self._connection.recv() if self._connection.poll(_TIMEOUT_SECONDS) else None
        except (EOFError, OSError):
            reply = None
        if reply is None:
            self.close()
            return Answer(skipped="TensorFlow crashed or hung")
        if isinstance(reply, DrawError):
            raise reply
        return reply

    def close(self) -> None:
        if self._worker is not None:
            self._worker.kill()
            self._worker.join()
            self._connection.close()
            self._worker = None
