"""Element types, and NumPy arrays to and from TensorProtos."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow import DType
from tensorflow.core.framework.tensor_pb2 import TensorProto

_SHOWN_VALUES = 48

FLOATS = (tf.float32, tf.float64, tf.float16, tf.bfloat16)
COMPLEX = (tf.complex64, tf.complex128)
SIGNED = (tf.int32, tf.int64, tf.int8, tf.int16)
UNSIGNED = (tf.uint8, tf.uint16, tf.uint32, tf.uint64)
INTS = SIGNED + UNSIGNED
INDICES = (tf.int32, tf.int64)
QUANTIZED = (tf.quint8, tf.qint8, tf.qint32, tf.quint16, tf.qint16)
ALL = (*FLOATS, *INTS, tf.bool, *COMPLEX, tf.string, *QUANTIZED)


def storage_type(dtype: DType) -> np.dtype:
    """The NumPy type that holds the values: a plain integer for a quantised type."""
    numpy_type = np.dtype(dtype.as_numpy_dtype)
    return numpy_type[0] if dtype.is_quantized else numpy_type


def array(value: Any, dtype: DType | str | None = None) -> np.ndarray:
    """Converts to an array of a TensorFlow type. Python numbers become int32, float32 or complex64 by default."""
    wanted = dtype_of(value) if dtype is None else tf.as_dtype(dtype)
    if wanted == tf.string:
        items = np.array(value, dtype=object)
        encoded = [item.encode() if isinstance(item, str) else bytes(item) for item in items.flat]
        return np.array(encoded, dtype=object).reshape(items.shape)
    values = np.asarray(value)
    if values.dtype.names:
        values = values.view(values.dtype[0])
    return values.astype(storage_type(wanted), order="C").view(wanted.as_numpy_dtype)


def dtype_of(value: Any) -> DType:
    values = np.asarray(value)
    if values.dtype.kind in "OSU":
        return tf.string
    if isinstance(value, (np.ndarray, np.generic)):
        return tf.as_dtype(values.dtype)
    if values.size == 0:
        return tf.int32
    return {"b": tf.bool, "f": tf.float32, "c": tf.complex64, "i": tf.int32, "u": tf.int32}[values.dtype.kind]


def to_proto(value: Any) -> TensorProto:
    values = array(value)
    proto = TensorProto(dtype=dtype_of(values).as_datatype_enum)
    proto.tensor_shape.SetInParent()
    for size in values.shape:
        proto.tensor_shape.dim.add(size=size)
    if values.dtype == object:
        proto.string_val.extend(values.flat)
    else:
        proto.tensor_content = values.tobytes()
    return proto


def describe(proto: TensorProto) -> str:
    """The type, the shape and the first values in row-major order."""
    dtype = tf.as_dtype(proto.dtype)
    values = tf.make_ndarray(proto).view(storage_type(dtype))
    if dtype == tf.bfloat16:
        values = values.astype(np.float32)
    more = ", ..." if values.size > _SHOWN_VALUES else ""
    return f"{dtype.name}{list(values.shape)} {{{', '.join(map(str, values.flat[:_SHOWN_VALUES]))}{more}}}"
