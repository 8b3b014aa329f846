"""Random programs of loops, branches and calls, which TensorFlow itself writes out as v1 or v2 control flow."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

import numpy as np
import tensorflow as tf

from tools.differential.draws import Case, Draw


class State(NamedTuple):
    x: Any  # A float vector.
    k: Any  # An int32 scalar. Only it decides branches and trip counts, so rounding cannot.
    outer: tuple[Any, ...]  # Vectors of the enclosing scopes.
    variable: Any = None


Statement = Callable[[State], State]


def _nested(statement: Statement, state: State, x: Any, k: Any) -> list[Any]:
    result = statement(state._replace(x=x, k=k, outer=(*state.outer, state.x)))
    return [result.x, result.k]


def _resume(state: State, x: Any, k: Any) -> State:
    return state._replace(x=x, k=k)


class Programs:
    """Each method takes its decisions at once and returns the statement, as TensorFlow may trace a body twice."""

    def __init__(self, d: Draw, functional: bool, stateful: bool) -> None:
        self.d, self.functional, self.stateful = d, functional, stateful
        self.width = d.integer(1, 4)

    def block(self, depth: int, first: str | None = None) -> Statement:
        compound = ["loop", "cond", "loop", "cond", "switch", "map", "scan", "collect", "grow"]
        compound += ["call"] * self.functional
        statements = [getattr(self, first)(depth - 1)] if first else []
        for _ in range(self.d.integer(0, 1) if first else self.d.integer(1, 2)):
            nests = depth > 0 and self.d.flag(0.45)
            statements.append(getattr(self, self.d.pick(*compound))(depth - 1) if nests else self.simple())

        def run(state: State) -> State:
            shape = state.x.shape
            for statement in statements:
                state = statement(state)
                state.x.set_shape(shape)
            return state

        return run

    def simple(self) -> Statement:
        d = self.d
        vector, number, which = d.tensor([self.width], low=-1, high=1), d.integer(0, 3), d.integer(0, 3)
        matrix = d.tensor([self.width] * 2, low=-0.5, high=0.5)

        def captured(s: State) -> Any:
            return s.outer[which % len(s.outer)]

        def dense(s: State) -> Any:
            return tf.nn.relu(tf.nn.bias_add(tf.matmul(s.x[None], matrix), vector))[0]

        def accumulate(s: State) -> State:
            tf.raw_ops.AssignAddVariableOp(resource=s.variable, value=s.k + 1)
            return s._replace(k=tf.raw_ops.ReadVariableOp(resource=s.variable, dtype=tf.int32) % 7)

        if d.flag(0.05):
            return self.fault(taken=False)
        if self.stateful and d.flag(0.4):
            return accumulate
        return d.pick(
            lambda s: s._replace(x=s.x * 0.5 + vector),
            lambda s: s._replace(x=tf.tanh(s.x) + tf.cast(s.k, tf.float32) * 0.25),
            lambda s: s._replace(x=s.x * 0.5 - captured(s)),
            lambda s: s._replace(x=s.x * tf.sigmoid(captured(s) * 2)),
            lambda s: s._replace(x=dense(s)),
            lambda s: s._replace(k=(s.k * 2 + number) % 7),
            lambda s: s._replace(k=s.k + 1),
            lambda s: s._replace(x=tf.constant(vector)),
            lambda s: s._replace(k=tf.constant(number)),
            lambda s: s._replace(x=captured(s)),
            lambda s: s,
        )

    def fault(self, taken: bool) -> Statement:
        """A branch that fails if it runs. Where it does not run, it must not fail by being folded."""
        asserts = self.d.flag()

        def fail(k: Any) -> Any:
            if not asserts:
                return tf.constant(1) // tf.constant(0)
            with tf.control_dependencies([tf.raw_ops.Assert(condition=False, data=[k])]):
                return tf.identity(k)

        return lambda s: s._replace(k=tf.cond(s.k >= 0 if taken else s.k < 0, lambda: fail(s.k), lambda: s.k))

    def _count(self) -> Callable[[State], Any]:
        number, fixed = self.d.integer(0, 3), self.d.flag(0.4)
        return lambda s: tf.constant(number) if fixed else (s.k + number) % 4

    def cond(self, depth: int) -> Statement:
        count, then, otherwise = self._count(), self.block(depth), self.block(depth)

        def run(s: State) -> State:
            results = tf.cond(count(s) < 2, lambda: _nested(then, s, s.x, s.k), lambda: _nested(otherwise, s, s.x, s.k))
            return _resume(s, *results)

        return run

    def switch(self, depth: int) -> Statement:
        count, branches = self._count(), [self.block(depth - 1) for _ in range(self.d.integer(2, 3))]
        shift = self.d.pick(0, 1)

        def run(s: State) -> State:
            index = count(s) - shift
            calls = [lambda branch=branch: _nested(branch, s, s.x, s.k) for branch in branches]
            if self.functional:
                return _resume(s, *tf.switch_case(index, calls))
            return _resume(s, *tf.case([(tf.equal(index, i), call) for i, call in enumerate(calls[:-1])], calls[-1]))

        return run

    def loop(self, depth: int) -> Statement:
        d = self.d
        count, body, swaps, branching_test = self._count(), self.block(depth), d.flag(0.3), d.flag(0.1)
        options = {"parallel_iterations": d.pick(10, 1), "maximum_iterations": 2 if d.flag(0.15) else None}

        def run(s: State) -> State:
            limit = count(s)

            def test(i: Any, *_: Any) -> Any:
                return tf.cond(i < 2, lambda: i < limit, lambda: tf.constant(False)) if branching_test else i < limit

            def step(i: Any, x: Any, spare: Any, k: Any) -> list[Any]:
                y, k = _nested(body, s, x, k + i)
                return [i + 1, spare, y, k] if swaps else [i + 1, y, spare, k]

            _, x, spare, k = tf.while_loop(test, step, [0, s.x, -s.x, s.k], **options)
            return _resume(s, x + spare * 0.5 if swaps else x, k)

        return run

    def _rows(self) -> Callable[[State], Any]:
        count, least = self._count(), self.d.pick(1, 1, 0)
        return lambda s: s.x + tf.cast(tf.range(count(s) + least), tf.float32)[:, None] * 0.25

    @staticmethod
    def _mix(s: State, rows: Any) -> State:
        """Sums the rows with weights, so that their order matters."""
        weights = 1 / tf.cast(tf.range(tf.shape(rows)[0]) + 2, tf.float32)
        return s._replace(x=tf.reduce_sum(rows * weights[:, None], 0))

    def map(self, depth: int) -> Statement:
        rows, body = self._rows(), self.block(depth)
        return lambda s: self._mix(s, tf.map_fn(lambda row: _nested(body, s, row, s.k)[0], rows(s)))

    def scan(self, depth: int) -> Statement:
        rows, body, reverse = self._rows(), self.block(depth), self.d.flag(0.3)

        def run(s: State) -> State:
            def step(carry: Any, row: Any) -> Any:
                return _nested(body, s, carry * 0.5 + row, s.k)[0]

            return self._mix(s, tf.scan(step, rows(s), s.x, reverse=reverse))

        return run

    def collect(self, depth: int) -> Statement:
        """Fills a TensorArray that grows, reading each element back in the next iteration."""
        count, body = self._count(), self.block(depth)

        def run(s: State) -> State:
            def step(i: Any, items: Any) -> list[Any]:
                return [i + 1, items.write(i + 1, _nested(body, s, items.read(i), s.k)[0])]

            limit, items = count(s), tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False)
            return self._mix(s, tf.while_loop(lambda i, _: i < limit, step, [0, items.write(0, s.x)])[1].stack())

        return run

    def grow(self, depth: int) -> Statement:
        """A loop variable whose shape changes in each iteration."""
        count, body = self._count(), self.block(depth)

        def run(s: State) -> State:
            def step(rows: Any) -> list[Any]:
                return [tf.concat([rows, _nested(body, s, rows[-1], s.k)[0][None]], 0)]

            limit, shapes = count(s), [tf.TensorShape([None, s.x.shape[0]])]
            grown = tf.while_loop(lambda rows: tf.shape(rows)[0] <= limit, step, [s.x[None]], shapes)
            return self._mix(s, tf.nest.flatten(grown)[0])

        return run

    def call(self, depth: int) -> Statement:
        body, twice = self.block(depth), self.d.flag(0.3)

        def run(s: State) -> State:
            function = tf.function(lambda x, k: _nested(body, s, x, k), autograph=False)
            results = function(s.x, s.k)
            return _resume(s, *(function(*results) if twice else results))

        return run


def _run_with_variable(program: Statement, state: State) -> State:
    """Only inside a function does TensorFlow add the control edges that order the updates."""

    def main(x: Any, k: Any) -> list[Any]:
        variable = tf.raw_ops.VarHandleOp(dtype=tf.int32, shape=[], shared_name="total")
        tf.raw_ops.AssignVariableOp(resource=variable, value=k)
        x, k = _nested(program, state._replace(variable=variable), x, k)
        return [x, k + 100 * tf.raw_ops.ReadVariableOp(resource=variable, dtype=tf.int32)]

    return _resume(state, *tf.function(main, autograph=False)(state.x, state.k))


def _renumber_functions(graph: Any) -> None:
    """TensorFlow numbers functions across the process, which would make a case depend on the draws before it."""
    functions = sorted(graph.library.function, key=lambda function: int(function.signature.name.rpartition("_")[2]))
    names = {function.signature.name: f"function_{i}" for i, function in enumerate(functions)}
    for node in [*graph.node, *(node for function in functions for node in function.node_def)]:
        for attr in node.attr.values():
            for reference in [attr.func] if attr.HasField("func") else attr.list.func:
                reference.name = names[reference.name]
    for function in functions:
        function.signature.name = names[function.signature.name]
    graph.library.function.sort(key=lambda function: function.signature.name)


def draw_program(d: Draw, first: str | None, functional: bool, stateful: bool = False) -> Case:
    """`first` names the method of Programs that gives the first statement."""
    programs = Programs(d, functional, stateful)
    program = programs.block(d.integer(1, 2 if d.small else 3), first)
    # A fault is taken only at the end: elsewhere its result may be unused, and a runtime may or may not run it.
    ending = programs.fault(taken=True) if d.rarely() else None
    x, k = d.tensor([programs.width], low=-1, high=1), np.array(d.integer(0, 5), np.int32)
    feeds = {"x:0": x} if d.flag(0.2) else {"x:0": x, "k:0": k}
    (tf.compat.v1.enable_control_flow_v2 if functional else tf.compat.v1.disable_control_flow_v2)()
    try:
        with tf.Graph().as_default() as graph:
            x_in = tf.compat.v1.placeholder(tf.float32, x.shape, "x")
            k_in = tf.compat.v1.placeholder(tf.int32, [], "k") if "k:0" in feeds else tf.constant(k, name="k")
            state = State(x_in, k_in, (x_in,))
            state = _run_with_variable(program, state) if stateful else program(state)
            state = ending(state) if ending else state
    finally:
        tf.compat.v1.enable_control_flow_v2()
    proto = graph.as_graph_def()
    _renumber_functions(proto)
    fetches = [state.x.name, state.k.name]
    return Case(proto, feeds, [d.pick(*fetches)] if d.flag(0.25) else fetches)
