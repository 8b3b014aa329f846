"""Errors, warnings and printed text. What a model wrote in them is escaped, since it ends in a terminal."""

from __future__ import annotations

import sys
import warnings

# In the order of tfmini::ErrorCode.
_CODES = (
    "invalid_argument",
    "invalid_model",
    "not_found",
    "unsupported",
    "resource_exhausted",
    "io",
    "internal",
    "cancelled",
)


class Error(Exception):
    """A fault in a model, a feed, an option or a run. `code` names its kind, such as "not_found"."""

    __module__ = "tfmini"

    def __init__(self, message: str, code: str = "invalid_argument") -> None:
        super().__init__(message)
        self.code = code


class ModelWarning(UserWarning):
    """Something in a model was tolerated."""

    __module__ = "tfmini"


def escaped(text: str, kept: str = "") -> str:
    return "".join(c if c.isprintable() or c in kept else ascii(c)[1:-1] for c in text)


def native_error(message: str, code: int) -> Error:
    return Error(escaped(message), _CODES[code])


def report(messages: list[tuple[bool, str]], stacklevel: int) -> None:
    for is_warning, text in messages:
        if is_warning:
            warnings.warn(escaped(text), ModelWarning, stacklevel=stacklevel + 1)
        else:
            print(escaped(text, "\n\t"), end="" if text.endswith("\n") else "\n", file=sys.stderr)
