"""Writes every OpDef that this interpreter's TensorFlow registers to a file, as a binary OpList.

It runs under each release's own Python, which is as old as 3.6.
"""

import ctypes
import glob
import os
import sys

import tensorflow as tf
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.framework import op_def_registry


class Buffer(ctypes.Structure):
    """TF_Buffer of the C API."""

    _fields_ = [("data", ctypes.c_void_p), ("length", ctypes.c_size_t), ("deallocator", ctypes.c_void_p)]


def load_contrib_ops(root: str) -> None:
    for library in sorted(glob.glob(os.path.join(root, "contrib", "**", "*.so"), recursive=True)):
        try:
            tf.load_op_library(library)
        except Exception as error:  # Some need libraries that the package does not bring.
            print("skipped {}: {}".format(os.path.relpath(library, root), error), file=sys.stderr)


def registered_ops(root: str) -> bytes:
    """Python's own registry leaves out the internal ops, so this asks the C API."""
    library = ctypes.CDLL(os.path.join(root, "python", "_pywrap_tensorflow_internal.so"))
    if not hasattr(library, "TF_GetAllOpList"):  # Release 1.1 does not export it.
        return bytes(op_def_pb2.OpList(op=op_def_registry.get_registered_ops().values()).SerializeToString())
    library.TF_GetAllOpList.restype = ctypes.POINTER(Buffer)
    buffer = library.TF_GetAllOpList().contents
    return ctypes.string_at(buffer.data, buffer.length)


def main() -> None:
    root = os.path.dirname(tf.__file__)
    load_contrib_ops(root)
    with open(sys.argv[1], "wb") as file:
        file.write(registered_ops(root))


if __name__ == "__main__":
    main()
