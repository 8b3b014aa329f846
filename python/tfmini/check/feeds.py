"""The inputs of a check: given ones, and random ones for the rest."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

import tfmini

_OPEN_SIZE = 32  # For an open dimension other than the batch.
_WORDS = np.array([b"the quick brown fox", b"Hello, world!", b"a", b"1 2 3"], dtype=object)


def _random(tensor: tfmini.TensorInfo, shape: Sequence[int] | None, generator: np.random.Generator) -> np.ndarray:
    if shape is None and tensor.shape is not None:
        shape = [size if size is not None else _OPEN_SIZE if axis else 1 for axis, size in enumerate(tensor.shape)]
    if shape is None or tensor.dtype is None:
        raise tfmini.Error(
            f"the shape or type of {tensor.name!r} is open; give it with --input NAME=FILE.npy or NAME=random:1x8"
        )
    if tensor.dtype == "string":
        return _WORDS[generator.integers(len(_WORDS), size=shape), ...]
    if tensor.dtype == "bool":
        return np.zeros(shape, bool)
    if "int" in tensor.dtype:  # Other integers are mostly indices or masks, and these fit any.
        return np.asarray(generator.integers(256 if tensor.dtype == "uint8" else 2, size=shape), tensor.dtype)
    return np.asarray(generator.random(shape), "float32" if tensor.dtype == "bfloat16" else tensor.dtype)


def read_feeds(model: tfmini.Model, arguments: Sequence[str]) -> dict[str, np.ndarray]:
    """Each argument is FILE.npz, NAME=FILE.npy, NAME=random or NAME=random:1x8."""
    generator = np.random.default_rng(0)
    feeds: dict[str, np.ndarray] = {}
    for argument in arguments:
        name, _, value = argument.partition("=")
        if not value or Path(argument).exists():
            loaded = np.load(argument)
            if isinstance(loaded, np.ndarray) and len(model.inputs) != 1:
                raise tfmini.Error(f"the model has {len(model.inputs)} inputs, so write NAME={argument}")
            feeds.update({model.inputs[0].name: loaded} if isinstance(loaded, np.ndarray) else loaded)
        elif value == "random" or value.startswith("random:"):
            sizes = value.partition(":")[2]
            feeds[name] = _random(
                model.describe(name), [int(size) for size in sizes.split("x")] if sizes else None, generator
            )
        else:
            feeds[name] = np.load(value)
    given = {model.describe(name).tensor for name in feeds}
    for tensor in model.inputs:
        if not tensor.has_default and model.describe(tensor.name).tensor not in given:
            feeds[tensor.name] = _random(tensor, None, generator)
    return feeds
