"""OpDefs as TensorFlow's spec strings, which registry/opdefs/op_spec.cc reads back."""

from typing import Any, List, Set

import numpy as np
from tensorflow.core.framework import types_pb2

INTEGER_TYPES = {f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)}
REAL_TYPES = INTEGER_TYPES | {"float", "double", "half", "bfloat16"}
QUANTIZED_TYPES = {"qint8", "quint8", "qint16", "quint16", "qint32"}
TYPE_CLASSES = {
    "numbertype": REAL_TYPES | QUANTIZED_TYPES | {"complex64", "complex128"},
    "realnumbertype": REAL_TYPES,
    "quantizedtype": QUANTIZED_TYPES,
}
VALUE_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"}


def type_name(number: int) -> str:
    return str(types_pb2.DataType.Name(number))[len("DT_") :].lower()


def quoted(text: bytes) -> str:
    """Also escapes the table's separators."""
    return "'" + "".join(chr(c) if 32 <= c < 127 and c not in b"'\\;|@" else f"\\x{c:02x}" for c in text) + "'"


def value_text(kind: str, value: Any) -> str:
    if kind == "string":
        return quoted(value)
    if kind == "float":
        return str(np.float32(value))
    if kind == "type":
        return type_name(value)
    if kind in ("int", "bool"):
        return str(value).lower()
    return "{" + " ".join(str(value).split()) + "}"


def default_text(attr: Any) -> str:
    if attr.type.startswith("list("):
        kind = attr.type[len("list(") : -1]
        values = getattr(attr.default_value.list, VALUE_FIELDS.get(kind, kind))
        return "[" + ", ".join(value_text(kind, value) for value in values) + "]"
    return value_text(attr.type, getattr(attr.default_value, VALUE_FIELDS.get(attr.type, attr.type)))


def type_words(numbers: List[int]) -> List[str]:
    left: Set[str] = {type_name(number) for number in numbers}
    words = []
    for word, members in TYPE_CLASSES.items():
        if members <= left:
            words.append(word)
            left -= members
    return words + [type_name(number) for number in sorted(set(numbers)) if type_name(number) in left]


def attr_spec(attr: Any) -> str:
    kind = attr.type
    if attr.HasField("allowed_values"):
        allowed = attr.allowed_values.list
        words = [quoted(text) for text in sorted(set(allowed.s))] + type_words(list(allowed.type))
        choice = words[0] if words[0] in TYPE_CLASSES and len(words) == 1 else "{" + ", ".join(words) + "}"
        kind = f"list({choice})" if kind.startswith("list(") else choice
    minimum = f" >= {attr.minimum}" if attr.has_minimum else ""
    default = f" = {default_text(attr)}" if attr.HasField("default_value") else ""
    return f"{attr.name}: {kind}{minimum}{default}"


def arg_spec(arg: Any) -> str:
    text = arg.type_attr or arg.type_list_attr or type_name(arg.type)
    if arg.number_attr:
        text = f"{arg.number_attr} * {text}"
    return f"{arg.name}: Ref({text})" if arg.is_ref else f"{arg.name}: {text}"
