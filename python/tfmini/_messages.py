"""Errors, warnings and printed text. What a model wrote in them is escaped, since it ends in a terminal."""

from __future__ import annotations

import re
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
    "out_of_range",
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


def _with_keywords(text: str) -> str:
    """The library's messages advise the options of its C++ API. This names Python's in their place."""
    text = re.sub(r"\bLoadOptions::(\w+)", r"Model's option \1", text)
    text = re.sub(r"\bSessionOptions::(\w+)", r"Session's option \1", text)
    text = re.sub(r"with Limits::(\w+)", r"with Model's option limits={'\1': VALUE}", text)
    text = text.replace("the option timeout_seconds", "the option timeout")
    text = text.replace("Model::tensors", "Model.tensors()")
    return text.replace("Model::Inspect", "Model.inspect()").replace("a target of Session::Run", "a fetch of run()")


def native_error(message: str, code: int) -> Error:
    return Error(escaped(_with_keywords(message)), _CODES[code])


def report(messages: list[tuple[bool, str]], stacklevel: int) -> None:
    for is_warning, text in messages:
        if is_warning:
            warnings.warn(escaped(_with_keywords(text)), ModelWarning, stacklevel=stacklevel + 1)
        else:
            print(escaped(text, "\n\t"), end="" if text.endswith("\n") else "\n", file=sys.stderr)
