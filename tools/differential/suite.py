"""The suite file: a GraphDef that serves as a container, with one NodeDef for each case."""

from __future__ import annotations

import gzip
import io
from pathlib import Path
from typing import Any, Iterable, Sequence

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.core.framework.node_def_pb2 import NodeDef

from tools.differential.case import Case
from tools.differential.graph import attr_value
from tools.differential.tensors import describe, dtype_of

TOLERANCES = {
    tf.float64: 1e-9,
    tf.complex128: 1e-9,
    tf.float32: 1e-4,
    tf.complex64: 1e-4,
    tf.float16: 4e-3,
    tf.bfloat16: 3e-2,
}


def _all_nodes(graph: GraphDef) -> list[NodeDef]:
    return [*graph.node, *(node for function in graph.library.function for node in function.node_def)]


def _default_tolerance(case: Case, expected: Sequence[np.ndarray]) -> float:
    types = {dtype_of(values) for values in [*case.feeds.values(), *expected]}
    for node in _all_nodes(case.graph):
        types.update(tf.as_dtype(attr.type) for attr in node.attr.values() if attr.type)
    return max((TOLERANCES.get(dtype, 0.0) for dtype in types), default=0.0)


def encode_case(name: str, op: str, case: Case, expected: Sequence[np.ndarray] | None) -> NodeDef:
    """With no `expected`, the case is one that must fail."""
    tolerance = _default_tolerance(case, expected or []) if case.tolerance is None else case.tolerance
    attrs = {
        "graph": attr_value("string", case.graph.SerializeToString(deterministic=True)),
        "feed_names": attr_value("list(string)", case.feeds),
        "feeds": attr_value("list(tensor)", case.feeds.values()),
        "fetches": attr_value("list(string)", case.fetches),
        "fails": attr_value("bool", expected is None),
        "tolerance": attr_value("float", tolerance),
    }
    if expected is not None:
        attrs["expected"] = attr_value("list(tensor)", expected)
    if case.allowed is not None:
        attrs["allowed"] = attr_value("list(tensor)", case.allowed)
    return NodeDef(name=name, op=op, attr=attrs)


def must_fail(entry: NodeDef) -> bool:
    return entry.attr["fails"].b


def note(entry: NodeDef, name: str) -> str:
    """An optional text attr: `error` or `known`."""
    return entry.attr[name].s.decode(errors="replace") if name in entry.attr else ""


def _compress(data: bytes) -> bytes:
    """Without a date, which gzip.compress cannot leave out in the Python of TensorFlow 1."""
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", mtime=0) as file:
        file.write(data)
    return packed.getvalue()


def write_suite(path: Path, entries: Iterable[NodeDef]) -> None:
    data = GraphDef(node=entries).SerializeToString(deterministic=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    partial.write_bytes(_compress(data) if path.suffix == ".gz" else data)
    partial.replace(path)


def read_suite(path: Path) -> list[NodeDef]:
    data = path.read_bytes()
    return list(GraphDef.FromString(gzip.decompress(data) if path.suffix == ".gz" else data).node)


def _describe_attr(attr: Any) -> str:
    kind = attr.WhichOneof("value")
    if kind == "list":
        items = [type(attr)(**{field.name: item}) for field, values in attr.list.ListFields() for item in values]
        return f"[{', '.join(map(_describe_attr, items))}]"
    formats = {
        "type": lambda value: tf.as_dtype(value).name,
        "shape": lambda value: str(tf.TensorShape(value)),
        "tensor": describe,
        "func": lambda value: value.name,
        "s": lambda value: repr(value)[1:],
        "f": lambda value: str(np.float32(value)),
    }
    return formats.get(kind, str)(getattr(attr, kind)) if kind else "none"


def _describe_node(node: NodeDef) -> str:
    if node.op == "Const" and not node.input:
        return f"{node.name} = Const {describe(node.attr['value'].tensor)}"
    attrs = [f"{name}={_describe_attr(attr)}" for name, attr in sorted(node.attr.items()) if not name.startswith("_")]
    return f"{node.name} = {node.op}({', '.join([*node.input, *attrs])})"


def describe_case(entry: NodeDef) -> list[str]:
    """The graph, the feeds and what TensorFlow made of them, as lines of text."""
    graph = GraphDef.FromString(entry.attr["graph"].s)
    lines = [_describe_node(node) for node in graph.node]
    for function in graph.library.function:
        lines.append(f"function {function.signature.name}({', '.join(a.name for a in function.signature.input_arg)})")
        lines += [f"  {_describe_node(node)}" for node in function.node_def]
        lines.append(f"  return {', '.join(function.ret[arg.name] for arg in function.signature.output_arg)}")
    for name, tensor in zip(entry.attr["feed_names"].list.s, entry.attr["feeds"].list.tensor):
        lines.append(f"feed {name.decode()} {describe(tensor)}")
    if must_fail(entry):
        return [*lines, f"expect an error: {note(entry, 'error')}"]
    for name, tensor in zip(entry.attr["fetches"].list.s, entry.attr["expected"].list.tensor):
        lines.append(f"expect {name.decode()} {describe(tensor)}")
    if "allowed" in entry.attr:
        return [*lines, *(f"allow {describe(tensor)}" for tensor in entry.attr["allowed"].list.tensor)]
    return [*lines, f"tolerance {entry.attr['tolerance'].f:.1g}"]
