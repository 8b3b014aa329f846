"""Feeds and results in the forms that the native module has for them."""

from __future__ import annotations

from typing import Any

import numpy as np

from tfmini._messages import Error

_DLPACK_CUDA = 2
_LEGACY_STREAM = 1  # A session's own stream waits for this one.


def _strings(name: str, value: Any) -> tuple[tuple[int, ...], list[Any]] | np.ndarray:
    # As objects, strings keep the zero bytes at their ends.
    array = np.asarray(value, dtype=object)
    items = array.ravel().tolist()
    if all(isinstance(item, (str, bytes)) for item in items):
        return array.shape, items
    numbers = np.array(items)
    if numbers.ndim != 1 or numbers.dtype.kind not in "biufc":
        kinds = ", ".join(sorted({type(item).__name__ for item in items}))
        raise Error(f"input {name!r} takes an array of numbers, or one of strings, not of {kinds}")
    return numbers.reshape(array.shape)


def to_feed(name: str, value: Any, stream: int) -> Any:
    """Copies only what is not contiguous, aligned and in this machine's byte order."""
    if type(value) is not np.ndarray:
        if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack_device__"):
            if value.__dlpack_device__()[0] == _DLPACK_CUDA:
                return value.__dlpack__(stream=stream or _LEGACY_STREAM)
            try:
                value = np.from_dlpack(value)
            except (BufferError, RuntimeError, TypeError):  # NumPy lacks bfloat16, for one.
                return value.__dlpack__()
        try:
            array = np.asarray(value)
        except ValueError as error:
            raise Error(f"input {name!r} is no array: {error}") from None
    else:
        array = value
    if array.dtype.kind in "OSUT":
        return _strings(name, value)
    if array.dtype.kind == "V" and array.dtype.name == "bfloat16":
        return array.astype(np.float32, order="C")
    if array.dtype.kind not in "biufc":
        raise Error(f"input {name!r} has the type {array.dtype}, which TensorFlow lacks")
    if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
        return array
    return array.astype(array.dtype.newbyteorder("="), order="C")


def from_result(result: Any) -> Any:
    """As from TensorFlow: strings are bytes in an array of objects, and a tensor of rank 0 is a scalar."""
    if type(result) is tuple:
        shape, strings = result
        result = np.array(strings, dtype=object).reshape(shape)
    return result[()] if type(result) is np.ndarray and result.ndim == 0 else result
