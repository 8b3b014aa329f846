"""Checks that models and sessions share."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Iterable
from typing import Any

from tfmini._messages import Error


def one_or_many(value: object) -> list[Any]:
    """So that a lone name or path is not taken for its letters."""
    if isinstance(value, (str, bytes, os.PathLike)) or not isinstance(value, Iterable):
        return [value]
    return list(value)


def seconds(timeout: float | None) -> float:
    if timeout is not None and not timeout > 0:
        raise Error(f"timeout needs more than 0 seconds, or None, not {timeout}")
    return float(timeout or 0)


def is_interruptible() -> bool:
    """Whether Ctrl-C would raise KeyboardInterrupt here. A program with a handler of its own decides for itself."""
    return (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
