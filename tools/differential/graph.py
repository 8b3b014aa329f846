"""Builds the GraphDef of a case from NodeDefs, with type and number attrs inferred."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, Callable, Iterable, Sequence

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.attr_value_pb2 import AttrValue
from tensorflow.core.framework.graph_pb2 import GraphDef

from tools.differential.case import Case
from tools.differential.choices import Choices
from tools.differential.op_defs import attr_def, op_def
from tools.differential.tensors import DType, array, dtype_of, to_proto


@dataclass(frozen=True)
class Output:
    """One output of a node. For a node without outputs the type is None, and it serves in `after` only."""

    node: str
    index: int
    dtype: DType | None

    @property
    def name(self) -> str:
        return f"{self.node}:{self.index}"


_ATTR_FIELDS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "int": ("i", int),
    "float": ("f", float),
    "bool": ("b", bool),
    "string": ("s", lambda value: value.encode() if isinstance(value, str) else value),
    "type": ("type", lambda value: tf.as_dtype(value).as_datatype_enum),
    "shape": ("shape", lambda dims: tf.TensorShape(dims and [None if n == -1 else n for n in dims]).as_proto()),
    "tensor": ("tensor", lambda value: value if hasattr(value, "tensor_shape") else to_proto(value)),
    "func": ("func", lambda name: {"name": name}),
}


def attr_value(kind: str, value: Any) -> AttrValue:
    """Encodes a Python value as an attr of an OpDef type such as `int` or `list(shape)`."""
    if isinstance(value, AttrValue):
        return value
    if kind.startswith("list("):
        field, convert = _ATTR_FIELDS[kind[5:-1]]
        return AttrValue(list={field: [convert(item) for item in value]})
    field, convert = _ATTR_FIELDS[kind]
    return AttrValue(**{field: convert(value)})


def _is_typed(value: Any) -> bool:
    return isinstance(value, (Output, np.ndarray, np.generic))


def _type_of(value: Any) -> DType:
    return value.dtype if isinstance(value, Output) else dtype_of(value)


def _infer_attrs(definition: Any, inputs: Sequence[Any], attrs: dict[str, Any]) -> None:
    """Adds the attrs that follow from the inputs. Python values take their type from arrays and outputs."""
    untyped = {}
    for arg, value in zip(definition.input_arg, inputs):
        if arg.number_attr:
            attrs.setdefault(arg.number_attr, len(value))
        if arg.type_list_attr:
            attrs.setdefault(arg.type_list_attr, [_type_of(item) for item in value])
        elif arg.type_attr:
            for item in value if arg.number_attr else [value]:
                if _is_typed(item):
                    attrs.setdefault(arg.type_attr, _type_of(item))
                else:
                    untyped[arg.type_attr] = _type_of(item)
    for name, dtype in untyped.items():
        attr = attr_def(definition.name, name)
        allowed = attr.allowed_values.list.type
        fits = not allowed or dtype.as_datatype_enum in allowed
        attrs.setdefault(name, dtype if fits else attr.default_value.type or allowed[0])


def _arg_types(arg: Any, attrs: Any) -> list[DType]:
    if arg.type_list_attr:
        return [tf.as_dtype(each) for each in attrs[arg.type_list_attr].list.type]
    count = attrs[arg.number_attr].i if arg.number_attr else 1
    return [tf.as_dtype(arg.type or attrs[arg.type_attr].type) for _ in range(count)]


def _is_list(arg: Any) -> bool:
    return bool(arg.number_attr or arg.type_list_attr)


def _touches_state(definition: Any) -> bool:
    return definition.is_stateful or any(arg.is_ref for arg in definition.input_arg)


class Graph:
    """`g.MatMul(a, b, transpose_a=True)` adds a node, as does `g.op("MatMul", ...)`; `g.fetch(...)` ends the case."""

    def __init__(self, choices: Choices, ordered: bool = True) -> None:
        self.proto = GraphDef(versions={"producer": tf.version.GRAPH_DEF_VERSION})
        self.feeds: dict[str, np.ndarray] = {}
        self._choices = choices
        self._ordered = ordered
        self._last_stateful: list[Output] = []
        self._undecided: list[tuple[Any, np.ndarray]] = []
        self._strip_defaults = choices.chance(0.3)

    def __getattr__(self, op: str) -> Callable[..., Any]:
        if op_def(op) is None:
            raise AttributeError(f"TensorFlow has no op '{op}'")
        return partial(self.op, op)

    def input(self, value: Any, dtype: DType | str | None = None) -> Output:
        """A value that is fed or constant, at random."""
        node, values, output = self._source(value, dtype)
        self._undecided.append((node, values))
        return output

    def const(self, value: Any, dtype: DType | str | None = None) -> Output:
        node, values, output = self._source(value, dtype)
        self._make_const(node, values)
        return output

    def feed(self, value: Any, dtype: DType | str | None = None) -> Output:
        node, values, output = self._source(value, dtype)
        self._make_placeholder(node, values)
        return output

    def op(self, op: str, *inputs: Any, after: Iterable[Output] = (), **attrs: Any) -> Any:
        """Returns an Output, or a list of them for a list output; a tuple of those if the op has several."""
        definition = op_def(op)
        if definition is None:
            raise ValueError(f"TensorFlow has no op '{op}'")
        if len(inputs) != len(definition.input_arg):
            raise ValueError(f"{op} takes {[arg.name for arg in definition.input_arg]}, but got {len(inputs)} inputs")
        _infer_attrs(definition, inputs, attrs)
        encoded = self._encode_attrs(definition, attrs)
        names = []
        for arg, value in zip(definition.input_arg, inputs):
            for item, dtype in zip(value if _is_list(arg) else [value], _arg_types(arg, encoded)):
                source = item if isinstance(item, Output) else self.input(item, dtype)
                names.append(source.name if source.index else source.node)
        name = f"{op}_{len(self.proto.node)}".lstrip("_")
        if self._ordered and _touches_state(definition):
            after, self._last_stateful = [*after, *self._last_stateful], [Output(name, 0, None)]
        names += dict.fromkeys(f"^{each.node}" for each in after)
        defaults = {attr.name: attr.default_value for attr in definition.attr if self._strip_defaults}
        kept = {key: value for key, value in encoded.items() if value != defaults.get(key)}
        self.proto.node.add(name=name, op=op, input=names, attr=kept)
        if definition.HasField("deprecation"):
            self.proto.versions.producer = min(self.proto.versions.producer, definition.deprecation.version - 1)
        return self._outputs(definition, name, encoded)

    def fetch(self, *outputs: Any) -> Case:
        """Takes outputs, or lists and tuples of them. Resources and variants are left out."""
        fed = [self._choices.chance(0.6) for _ in self._undecided]
        if fed and not any(fed) and not self.feeds:
            fed[0] = True
        for (node, values), is_fed in zip(self._undecided, fed):
            (self._make_placeholder if is_fed else self._make_const)(node, values)
        self._undecided = []
        fetchable = [each for each in tf.nest.flatten(outputs) if each.dtype not in (None, tf.resource, tf.variant)]
        return Case(self.proto, self.feeds, [each.name for each in fetchable])

    @staticmethod
    def _encode_attrs(definition: Any, attrs: dict[str, Any]) -> dict[str, AttrValue]:
        encoded = {name: attr_value(attr_def(definition.name, name).type, value) for name, value in attrs.items()}
        for attr in definition.attr:
            if attr.name not in encoded and not attr.HasField("default_value"):
                raise ValueError(f"{definition.name} needs the attr '{attr.name}' ({attr.type})")
            encoded.setdefault(attr.name, attr.default_value)
        return encoded

    @staticmethod
    def _outputs(definition: Any, node: str, attrs: dict[str, AttrValue]) -> Any:
        results: list[Any] = []
        count = 0
        for arg in definition.output_arg:
            group = [Output(node, count + i, dtype) for i, dtype in enumerate(_arg_types(arg, attrs))]
            count += len(group)
            results.append(group if _is_list(arg) else group[0])
        if not results:
            return Output(node, 0, None)
        return results[0] if len(results) == 1 else tuple(results)

    def _source(self, value: Any, dtype: DType | str | None) -> tuple[Any, np.ndarray, Output]:
        values = array(value, dtype)
        node = self.proto.node.add(name=f"in_{len(self.proto.node)}")
        node.attr["dtype"].type = dtype_of(values).as_datatype_enum
        return node, values, Output(node.name, 0, dtype_of(values))

    @staticmethod
    def _make_const(node: Any, values: np.ndarray) -> None:
        node.op = "Const"
        node.attr["value"].tensor.CopyFrom(to_proto(values))

    def _make_placeholder(self, node: Any, values: np.ndarray) -> None:
        node.op = "Placeholder"
        shape = [None, values.shape, (-1, *values.shape[1:])[: values.ndim]][self._choices.below(3)]
        node.attr["shape"].CopyFrom(attr_value("shape", shape))
        self.feeds[f"{node.name}:0"] = values
