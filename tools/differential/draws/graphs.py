"""Graph structure: sources, plumbing, control flow, and networks that the optimiser rewrites."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from tools.differential.draws import Case, Draw, Output, draws
from tools.differential.draws._networks import Network
from tools.differential.draws._programs import draw_program
from tools.differential.tensors import storage_type, to_proto

_LAST_PRODUCER_WITHOUT_SCALAR_PLACEHOLDERS = 21
_LIST_FIELDS = {
    tf.float32: "float_val",
    tf.float64: "double_val",
    tf.float16: "half_val",
    tf.bfloat16: "half_val",
    tf.int64: "int64_val",
    tf.uint32: "uint32_val",
    tf.uint64: "uint64_val",
    tf.bool: "bool_val",
    tf.complex64: "scomplex_val",
    tf.complex128: "dcomplex_val",
    tf.string: "string_val",
}


def _any_tensor(d: Draw) -> np.ndarray:
    return d.tensor(d.shape(), d.dtype(op="Identity"), edge=True)


@draws("Identity", golden=3)
def identity(d: Draw) -> Case:
    return d.call(_any_tensor(d)).exact()


@draws("IdentityN", golden=3)
def identity_n(d: Draw) -> Case:
    return d.call([_any_tensor(d) for _ in range(d.integer(1, 3))]).exact()


@draws("NoOp", golden=3)
def no_op(d: Draw) -> Case:
    """What a NoOp waits for has to run: here an update, or an assertion that may fail."""
    g = d.graph(ordered=False)
    variable = g.VarHandleOp(dtype=tf.float32, shape=[2], shared_name="v")
    effects = [g.AssignVariableOp(variable, d.tensor([2]))]
    if d.flag():
        effects.append(g.Assert(not d.flag(0.3), ["checked"]))
    for _ in range(d.integer(1, 3)):
        effects = [g.NoOp(after=effects)]
    return g.fetch(g.ReadVariableOp(variable, dtype=tf.float32, after=effects)).exact()


def _as_typed_list(values: np.ndarray, kept: int) -> Any:
    """A TensorProto that lists the first `kept` values; the last of them stands for the rest."""
    proto = to_proto(values)
    proto.ClearField("tensor_content")
    proto.ClearField("string_val")
    dtype = tf.as_dtype(proto.dtype)
    field = _LIST_FIELDS.get(dtype, "int_val")
    stored = np.uint16 if field == "half_val" else storage_type(dtype.real_dtype)
    getattr(proto, field).extend(values.ravel()[:kept].view(stored).tolist())
    return proto


@draws("Const", weight=3, golden=24)
def const(d: Draw) -> Case:
    g, dtype = d.graph(), d.dtype("dtype")
    values = d.tensor(d.shape(), dtype, edge=True)
    kept = d.pick(values.size, 1, d.integer(0, values.size), 0)
    proto = _as_typed_list(values, kept) if d.flag(0.7) else to_proto(values)
    if proto.tensor_content and d.rarely():
        proto.tensor_content += bytes(dtype.size)
    return g.fetch(g.Const(dtype=dtype, value=proto)).exact()


@draws("Placeholder PlaceholderWithDefault", golden=5)
def placeholder(d: Draw) -> Case:
    g, values = d.graph(), _any_tensor(d)
    shape = [-1 if d.flag(0.4) else size for size in values.shape] if d.flag(0.7) else None
    if d.op == "PlaceholderWithDefault":
        source, fed = g.PlaceholderWithDefault(values, shape=shape), d.flag()
    else:
        if d.flag(0.2):
            g.proto.versions.producer, shape = d.pick(0, _LAST_PRODUCER_WITHOUT_SCALAR_PLACEHOLDERS), []
        source, fed = g.Placeholder(dtype=values.dtype, shape=shape), not d.rarely()
    case = g.fetch(g.Identity(source), g.Shape(source))
    if fed:
        sizes = values.shape if not shape else [d.dim(high=4) if size == -1 else size for size in shape]
        case.feeds[source.name] = d.tensor(sizes, source.dtype, edge=True)
    return case.exact()


@draws("Switch Merge", weight=2, golden=7)
def dead_values(d: Draw) -> Case:
    """Switches and merges in no structure that a cond would give. No Merge has two live inputs: they would race."""
    g = d.graph()
    alive = {g.input(d.tensor([2])): True}
    predicates = [(g.input(value), value) for value in (d.flag(), d.flag())]
    indices: list[Output] = []

    def add_switch(x: Output) -> None:
        predicate, value = d.pick(*predicates)
        if_false, if_true = g.Switch(x, predicate)
        alive.update({if_false: alive[x] and not value, if_true: alive[x] and value})

    def add_merge(x: Output) -> None:
        dead = [each for each in alive if not alive[each]] or [x]
        inputs = [d.pick(*dead) for _ in range(d.integer(1, 2))] if dead != [x] else []
        inputs.insert(d.integer(0, len(inputs)), x)
        merged, index = g.Merge(inputs)
        alive[merged] = alive[x]
        indices.extend([index] * alive[x])

    def add_sum(x: Output) -> None:
        y = d.pick(*alive)
        alive[g.AddV2(x, y)] = alive[x] and alive[y]

    def add_guarded_constant(x: Output) -> None:
        pivot = g.Identity(x)
        guard = g.NoOp(after=[pivot]) if d.flag(0.3) else pivot
        alive[g.Const(dtype=tf.float32, value=d.tensor([2]), after=[guard])] = alive[x]

    add_switch(*alive)
    for _ in range(d.integer(0, 8)):
        d.pick(add_switch, add_merge, add_sum, add_guarded_constant)(d.pick(*reversed(alive)))
    add_merge(d.pick(*(each for each in reversed(alive) if alive[each])))
    fetchable = [each for each in alive if alive[each] or d.rarely()]
    return g.fetch(fetchable[-3:], indices)


@draws("Switch Merge")
def route_any_type(d: Draw) -> Case:
    g, taken = d.graph(), d.flag()
    branches = g.Switch(_any_tensor(d), [taken, taken] if d.rarely() else taken)
    return g.fetch(branches[taken], g.Merge(list(branches))).exact()


@draws("Enter Exit NextIteration LoopCond", golden=2, golden_bytes=20_000)
def v1_loop(d: Draw) -> Case:
    return draw_program(d, "loop", functional=False)


@draws("ControlFlowV1", weight=4, golden=14, golden_bytes=30_000)
@draws("ControlFlowV2", weight=3, golden=10, golden_bytes=40_000)
def program(d: Draw) -> Case:
    functional = d.op == "ControlFlowV2"
    first = d.pick("cond", "loop", "map", "scan", "collect", "grow", "switch")
    return draw_program(d, first, functional, stateful=functional and d.flag(0.25))


_FIRST_STATEMENTS = {"If": "cond", "Case": "switch", "While": "loop", "PartitionedCall": "call"}


@draws("StatelessIf StatelessCase StatelessWhile PartitionedCall", golden=2, golden_bytes=30_000)
def stateless_function_op(d: Draw) -> Case:
    case = draw_program(d, _FIRST_STATEMENTS[d.op.replace("Stateless", "")], functional=True)
    if not any(node.op == d.op for node in case.graph.node):
        d.reject("TensorFlow wrote another op")
    return case


@draws("If Case While StatefulPartitionedCall", golden=2, golden_bytes=30_000)
def stateful_function_op(d: Draw) -> Case:
    case = draw_program(d, _FIRST_STATEMENTS[d.op.replace("Stateful", "")], functional=True, stateful=d.flag(0.6))
    stateless = "PartitionedCall" if d.op == "StatefulPartitionedCall" else f"Stateless{d.op}"
    for nodes in [case.graph.node, *(function.node_def for function in case.graph.library.function)]:
        for node in nodes:
            if node.op == stateless:
                node.op = d.op
    return case


@draws("DirectCall", golden=2, golden_bytes=30_000)
def direct_call(d: Draw) -> Case:
    """The older form of a call, where a node's op is the function's name."""
    case = draw_program(d, "call", functional=True)
    for node in case.graph.node:
        if node.op.endswith("PartitionedCall"):
            node.op = node.attr["f"].func.name
            node.ClearField("attr")
    return case


@draws("ConvNetwork", weight=25, golden=50, golden_bytes=12_000)
@draws("DenseNetwork", weight=8, golden=14, golden_bytes=6_000)
def network(d: Draw) -> Case:
    net = Network(d, rank=4 if d.op == "ConvNetwork" else 2)
    for _ in range(d.integer(1, 4 if d.small else 6)):
        net.add_block()
    return net.finish()
