"""Writes the recurrent networks of one TensorFlow, frozen, as tests/data/golden/recurrent_tf1 or recurrent_tf2.

Run it under TensorFlow 1.14 with Keras 2.2.4, and under 2.19 with tf_keras. Each case's attr `layers` says how many
steps its loops must become; 0 means that they must stay loops.
"""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Tuple

import keras
import numpy as np
import tensorflow as tf

from tools.differential.case import Case
from tools.differential.suite import encode_case, write_suite

os.environ["TF_USE_LEGACY_KERAS"] = "1"  # TensorFlow 2 finds its rnn_cell there.

v1 = tf.compat.v1
IS_TF1 = tf.__version__.startswith("1.")
BATCH, STEPS, FEATURES, UNITS = 3, 5, 2, 3
LENGTHS = np.array([4, 0, 2], np.int32)

Feeds = Dict[str, np.ndarray]
Frozen = Tuple[Any, List[str]]  # The graph and its fetches.


class Network(NamedTuple):
    name: str
    layers: int
    freeze: Callable[[], Frozen]


def _weights(rng: np.random.RandomState, shape: Any) -> np.ndarray:
    return rng.uniform(-1, 1, tuple(shape)).astype(np.float32)


def _sequences(shape: Any = (None, None, FEATURES)) -> Any:
    return v1.placeholder(tf.float32, shape, "x")


def _freeze_session(build: Callable[[], Any]) -> Frozen:
    rng = np.random.RandomState(1)
    with tf.Graph().as_default(), v1.Session() as session:
        names = [tf.identity(each, "y").op.name for each in tf.nest.flatten(build())]
        for variable in v1.global_variables():
            variable.load(_weights(rng, variable.shape.as_list()), session)
        return v1.graph_util.convert_variables_to_constants(session, session.graph_def, names), names


def _dynamic(
    cell: Callable[[], Any],
    lengths: bool = False,
    states: bool = False,
    both_ways: bool = False,
    pick: Callable[[Any, Any], Any] = lambda outputs, state: [outputs, state],
    shape: Any = (None, None, FEATURES),
    **options: Any,
) -> Callable[[], Frozen]:
    def build() -> Any:
        x, forward = _sequences(shape), cell()
        length = v1.placeholder(tf.int32, [None], "lengths") if lengths else None
        if both_ways:
            return pick(*v1.nn.bidirectional_dynamic_rnn(forward, cell(), x, length, dtype=x.dtype, **options))
        state = tf.nest.map_structure(lambda n: v1.placeholder(x.dtype, [None, n], "state"), forward.state_size)
        return pick(*v1.nn.dynamic_rnn(forward, x, length, state if states else None, x.dtype, **options))

    return partial(_freeze_session, build)


def _cell_networks() -> Iterator[Network]:
    cells = v1.nn.rnn_cell
    lstm, gru = partial(cells.LSTMCell, UNITS), partial(cells.GRUCell, UNITS)

    def stack() -> Any:
        return cells.MultiRNNCell([lstm(), cells.GRUCell(4), cells.BasicRNNCell(2)])

    def joined(outputs: Any, state: Any) -> Any:
        return [tf.concat(outputs, 2), state]

    yield Network("lstm", 1, _dynamic(lstm))
    yield Network("basic_lstm_static", 1, _dynamic(partial(cells.BasicLSTMCell, UNITS), shape=(BATCH, STEPS, FEATURES)))
    yield Network("lstm_lengths_states", 1, _dynamic(lstm, lengths=True, states=True))
    yield Network("lstm_states", 1, _dynamic(partial(lstm, activation=tf.nn.relu, forget_bias=0.5), states=True))
    yield Network("peepholes_clip", 1, _dynamic(partial(lstm, use_peepholes=True, cell_clip=0.4), lengths=True))
    yield Network("gru_time_major", 1, _dynamic(gru, time_major=True))
    yield Network("gru_last_state", 1, _dynamic(gru, lengths=True, pick=lambda outputs, state: state))
    yield Network("stack_lengths", 3, _dynamic(stack, lengths=True))
    yield Network("bidi_gru_lengths", 1, _dynamic(gru, lengths=True, both_ways=True, pick=joined))
    yield Network("bidi_lstm_apart", 1, _dynamic(lstm, both_ways=True))
    yield Network("bidi_stack", 5, _dynamic(stack, lengths=True, both_ways=True, pick=joined))
    yield Network("projection", 0, _dynamic(partial(lstm, num_proj=2)))
    yield Network("residual", 0, _dynamic(lambda: cells.ResidualWrapper(cells.GRUCell(FEATURES))))
    yield Network("elu", 0, _dynamic(partial(gru, activation=tf.nn.elu)))
    if IS_TF1:
        block_lstm = partial(tf.contrib.rnn.LSTMBlockCell, UNITS, use_peephole=True, cell_clip=0.4)
        yield Network("block_lstm", 1, _dynamic(block_lstm, lengths=True))
        yield Network("block_gru", 1, _dynamic(partial(tf.contrib.rnn.GRUBlockCellV2, UNITS), states=True))


def _freeze_layers(library: Any, make: Callable[[Any], List[Any]], steps: int | None, lowered: bool) -> Frozen:
    def apply(x: Any) -> Any:
        for layer in make(library.layers):
            x = layer(x)
        return x

    if IS_TF1:
        return _freeze_session(lambda: apply(_sequences((None, steps, FEATURES))))
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    rng, inputs = np.random.RandomState(1), library.Input((steps, FEATURES))
    model = library.Model(inputs, apply(inputs))
    model.set_weights([_weights(rng, each.shape) for each in model.get_weights()])
    call = tf.function(lambda x: model(x)).get_concrete_function(tf.TensorSpec((None, steps, FEATURES), name="x"))
    frozen = convert_variables_to_constants_v2(call, lower_control_flow=lowered)
    return frozen.graph.as_graph_def(), [each.name for each in frozen.outputs]


def _keras_networks(prefix: str, library: Any) -> Iterator[Network]:
    def network(name: str, layers: int, make: Any, steps: int | None = None, lowered: bool = False) -> Network:
        return Network(f"{prefix}_{name}", layers, partial(_freeze_layers, library, make, steps, lowered))

    whole = {"return_sequences": True, "return_state": True}
    plain = {"activation": None, "reset_after": False}
    yield network("lstm", 1, lambda k: [k.LSTM(UNITS, **whole)])
    yield network("lstm_stack", 2, lambda k: [k.LSTM(4, return_sequences=True), k.LSTM(UNITS)], STEPS, lowered=True)
    yield network("gru_reset_after", 1, lambda k: [k.GRU(UNITS, reset_after=True, go_backwards=True, **whole)], STEPS)
    yield network("gru_linear", 1, lambda k: [k.GRU(UNITS, **plain, recurrent_activation="hard_sigmoid")])
    yield network("simple", 1, lambda k: [k.SimpleRNN(UNITS, activation="relu", use_bias=False, **whole)])
    yield network("bidi", 1, lambda k: [k.Bidirectional(k.LSTM(UNITS, return_sequences=True))], STEPS)
    yield network("masked_gru", 1, lambda k: [k.Masking(), k.GRU(UNITS, **whole)])
    yield network("masked_bidi", 1, lambda k: [k.Masking(), k.Bidirectional(k.GRU(UNITS, return_sequences=True))])
    yield network("masked_bidi_last", 1, lambda k: [k.Masking(), k.Bidirectional(k.LSTM(UNITS))])


def _networks() -> Iterator[Network]:
    yield from _cell_networks()
    yield from _keras_networks(f"keras{keras.__version__[0]}", keras)
    if not IS_TF1:
        import tf_keras

        yield from _keras_networks("tf_keras", tf_keras)


def _feeds(graph: Any) -> Feeds:
    rng = np.random.RandomState(2)
    x = _weights(rng, (BATCH, STEPS, FEATURES))
    x[0, 2] = x[1, 0] = x[2, 3:] = 0  # What Masking hides.
    feeds = {"x": x}
    for node in graph.node:
        if node.op == "Placeholder" and node.name == "lengths":
            feeds[node.name] = LENGTHS
        elif node.op == "Placeholder" and node.name.startswith("state"):
            feeds[node.name] = _weights(rng, (BATCH, UNITS))
    return feeds


def _entry(network: Network) -> Any:
    graph, fetches = network.freeze()

    feeds = _feeds(graph)
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(graph, name="")
        tensors = [name if ":" in name else f"{name}:0" for name in fetches]
        expected = session.run(tensors, {f"{name}:0": value for name, value in feeds.items()})
    entry = encode_case(network.name, "Recurrent", Case(graph, feeds, fetches), expected)
    entry.attr["layers"].i = network.layers
    return entry


def main() -> None:
    path = Path(__file__).parents[2] / "tests/data/golden" / f"recurrent_tf{tf.__version__[0]}.pb.gz"
    write_suite(path, [_entry(network) for network in _networks()])


if __name__ == "__main__":
    main()
