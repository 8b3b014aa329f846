"""What TensorFlow knows about an op: its definition, and the types of its CPU kernels."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from tensorflow.python.framework import kernels, op_def_registry

from tools.differential.tensors import ALL, DType


def op_def(op: str) -> Any:
    """The OpDef, or None for a name that is no op."""
    return op_def_registry.get(op)


def attr_def(op: str, name: str) -> Any:
    definition = op_def(op)
    for attr in definition.attr if definition else ():
        if attr.name == name:
            return attr
    raise ValueError(f"{op} has no attr '{name}'")


@lru_cache(maxsize=None)
def cpu_kernels(op: str) -> list[Any]:
    registered = kernels.get_registered_kernels_for_op(op).kernel
    return [kernel for kernel in registered if kernel.device_type in ("CPU", "DEFAULT") and not kernel.label]


@lru_cache(maxsize=None)
def allowed_types(op: str, attr: str) -> list[DType]:
    """The types that the OpDef allows for an attr and that some CPU kernel takes."""
    every = {dtype.as_datatype_enum for dtype in ALL}
    allowed = set(attr_def(op, attr).allowed_values.list.type) or every
    implemented: set[int] = set()
    for kernel in cpu_kernels(op):
        constraints = [set(each.allowed_values.list.type) for each in kernel.constraint if each.name == attr]
        implemented |= every.intersection(*constraints)
    return [dtype for dtype in ALL if dtype.as_datatype_enum in allowed & (implemented or every)]
