"""Makes TensorFlow give tensors that lie inside functions, by adding them to the results of each call on the way."""

from __future__ import annotations

from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

_CALLS = ("PartitionedCall", "StatefulPartitionedCall")


def _in_function(node: Any, port: int) -> str | None:
    """A function names an output by its argument."""
    op = op_def_registry.get(node.op)
    for arg in op.output_arg if op is not None else ():
        count = node.attr[arg.number_attr].i if arg.number_attr else 1
        count = len(node.attr[arg.type_list_attr].list.type) if arg.type_list_attr else count
        if port < count:
            return f"{node.name}:{arg.name}:{port}"
        port -= count
    return None


class Probes:
    """A GraphDef that is changed in place."""

    def __init__(self, graph: Any) -> None:
        self.graph = graph
        self._functions = {function.signature.name: function for function in graph.library.function}
        self._own: set[str] = set()

    def add(self, tensor: str, dtype: str) -> str | None:
        """The graph's name for one of tfmini's. None if it lies in a branch or a loop, or the graph lacks it."""
        name, _, port = tensor.rpartition(":")
        found = self._expose(self.graph.node, name, int(port), tf.as_dtype(dtype).as_datatype_enum)
        return found and f"{found[0].name}:{found[1]}"

    def _expose(self, nodes: Any, name: str, port: int, dtype: int) -> tuple[Any, int] | None:
        for node in nodes:
            if node.name == name:
                return node, port
        for call in nodes:
            if call.op not in _CALLS or not name.startswith(call.name + "/"):
                continue
            function = self._own_function(call)
            found = self._expose(function.node_def, name[len(call.name) + 1 :], port, dtype)
            if found is not None and (result := _in_function(*found)) is not None:
                output = function.signature.output_arg.add(name=f"probe_{len(function.ret)}", type=dtype)
                function.ret[output.name] = result
                call.attr["Tout"].list.type.append(dtype)
                call.attr.pop("_output_shapes", None)
                return call, len(call.attr["Tout"].list.type) - 1
        return None

    def _own_function(self, call: Any) -> Any:
        """Other calls of the function keep the original."""
        callee = call.attr["f"].func
        if callee.name not in self._own:
            copy = self.graph.library.function.add()
            copy.CopyFrom(self._functions[callee.name])
            callee.name = copy.signature.name = f"probed_{id(self)}_{len(self._own)}"
            self._functions[callee.name] = copy
            self._own.add(callee.name)
        return self._functions[callee.name]
