"""Ops that choose a path or hand a value on: reference forms, copies, and what function lowering writes."""

from __future__ import annotations

import tensorflow as tf

from tools.differential.draws import FLOATS, INTS, Case, Draw, Graph, Output, draws


def _variable(d: Draw, g: Graph, op: str = "VariableV2") -> Output:
    shape = d.shape((0, 2), low=1, high=3)
    return g.Assign(g.op(op, dtype="float32", shape=shape), d.tensor(shape))


def _doubled(g: Graph, reference: Output) -> Output:
    return g.AssignAdd(reference, g.Mul(reference, 1.0))


@draws("Copy CopyHost _EagerConst", golden=2)
def copy(d: Draw) -> Case:
    return d.call(d.tensor(None, d.pick("float32", "int32", "string"))).exact()


@draws("_HostCast", golden=3)
def host_cast(d: Draw) -> Case:
    return d.call(d.tensor(None, d.pick("float32", "int32", "bool")), DstT=d.pick("int64", "float64", "bool")).exact()


@draws("HostConst", golden=2)
def host_const(d: Draw) -> Case:
    dtype = d.pick("float32", "int32", "string")
    return d.call(dtype=dtype, value=d.tensor(None, dtype)).exact()


@draws("PlaceholderV2", golden=2)
def placeholder(d: Draw) -> Case:
    g, shape = d.graph(), d.shape()
    source = g.PlaceholderV2(dtype="float32", shape=d.pick(shape, None, [-1] * len(shape)))
    case = g.fetch(g.Neg(source))
    if not d.rarely():
        case.feeds[source.name] = d.tensor(shape)
    return case.exact()


@draws("ToBool", golden=6)
def to_bool(d: Draw) -> Case:
    dtype = d.dtype(among=["float32", "float64", "int32", "int64", "uint8", "bool", "string"])
    return d.call(d.tensor(d.pick([], d.shape()), dtype, 0, 1, edge=True))


@draws("_SwitchN", golden=4)
def switch_n(d: Draw) -> Case:
    g, count = d.graph(), d.integer(1, 4)
    value = d.tensor(None, d.dtype(among=[*FLOATS, *INTS]))
    return g.fetch(g.Merge(g.op(d.op, value, d.integer(-1, count), num_outs=count))).exact()


@draws("Variable RefIdentity", golden=3)
def reference(d: Draw) -> Case:
    g = d.graph()
    return g.fetch(_doubled(g, g.RefIdentity(_variable(d, g, "Variable"))))


@draws("RefSwitch RefMerge", golden=4)
def reference_branches(d: Draw) -> Case:
    g = d.graph(ordered=False)
    if_false, if_true = g.RefSwitch(_variable(d, g), d.flag())
    merged, index = g.RefMerge([if_false, _doubled(g, if_true)])
    return g.fetch(g.Neg(merged), index)


@draws("RefEnter RefExit RefNextIteration", golden=3, golden_bytes=3000)
def reference_loop(d: Draw) -> Case:
    g, frame = d.graph(ordered=False), {"frame_name": "loop", "parallel_iterations": 1}
    counter = g.Assign(g.VariableV2(dtype="int32", shape=[]), d.integer(0, 3))
    limit, step = (g.Enter(d.integer(1, high), is_constant=True, **frame) for high in (9, 3))
    entered = g.RefEnter(counter, **frame)
    merged, _ = g.RefMerge([entered, entered])
    merge = g.proto.node[-1]
    leaving, staying = g.RefSwitch(merged, g.LoopCond(g.Less(merged, limit)))
    merge.input[1] = g.RefNextIteration(g.AssignAdd(staying, step)).node
    return g.fetch(g.Neg(g.RefExit(leaving)))


@draws("DeviceIndex", golden=4)
def device_index(d: Draw) -> Case:
    return d.call(device_names=[("GPU", "CPU", "TPU")[i] for i in d.permutation(3)[: d.integer(1, 3)]])


@draws("BatchFunction", golden=3, golden_bytes=4000)
def batch_function(d: Draw) -> Case:
    g, (rows, width) = d.graph(), d.shape(2, low=1, high=4)

    def body(x: tf.Tensor, weights: tf.Tensor) -> list[tf.Tensor]:
        return [tf.matmul(x, weights), tf.reduce_max(x, 1)]

    function = tf.function(body, autograph=False).get_concrete_function(*[tf.TensorSpec([None, None])] * 2)
    definition = g.proto.library.function.add()
    definition.CopyFrom(function.function_def)
    definition.signature.name = "body"
    attrs = {"num_batch_threads": 1, "max_batch_size": 4, "batch_timeout_micros": 1, "Tout": ["float32"] * 2}
    inputs = [d.tensor([rows, width])], [d.tensor([width, 2])]
    return g.fetch(g.BatchFunction(*inputs, f="body", allowed_batch_sizes=d.pick([], [2, 4]), **attrs))
