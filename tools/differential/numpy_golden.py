"""Writes tests/data/golden/numpy.pb.gz: ops that TensorFlow cannot run on a CPU, with answers from NumPy in float64.

Run it as `python -m tools.differential.numpy_golden`.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tools.differential.choices import Choices
from tools.differential.draw import Draw
from tools.differential.draws import Case
from tools.differential.golden import GOLDEN_FOLDER
from tools.differential.suite import encode_case, write_suite

GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}


class Direction(NamedTuple):
    """The canonical parameters of one direction of one layer, with one array for each gate."""

    input_weights: list[np.ndarray]  # Without columns under skip_input.
    recurrent_weights: list[np.ndarray]
    projection: list[np.ndarray]  # One or none.
    input_biases: list[np.ndarray]
    recurrent_biases: list[np.ndarray]


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def _cell(mode: str, p: Direction, x: np.ndarray, h: np.ndarray, c: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    a = [(w @ x if w.size else x) + bias for w, bias in zip(p.input_weights, p.input_biases)]
    b = [r @ h + bias for r, bias in zip(p.recurrent_weights, p.recurrent_biases)]
    if mode == "lstm":
        c = _sigmoid(a[1] + b[1]) * c + _sigmoid(a[0] + b[0]) * np.tanh(a[2] + b[2])
        h = _sigmoid(a[3] + b[3]) * np.tanh(c)
        return (p.projection[0] @ h if p.projection else h), c
    if mode == "gru":
        update = _sigmoid(a[1] + b[1])
        return (1 - update) * np.tanh(a[2] + _sigmoid(a[0] + b[0]) * b[2]) + update * h, c
    return (np.tanh(a[0] + b[0]) if mode == "rnn_tanh" else np.maximum(a[0] + b[0], 0)), c


def _recur(
    mode: str, layers: list[list[Direction]], x: np.ndarray, h: np.ndarray, c: np.ndarray, lengths: list[int]
) -> list[np.ndarray]:
    """Time-major, one sequence at a time."""
    h, c = h.copy(), c.copy()
    for depth, layer in enumerate(layers):
        y = np.zeros([*x.shape[:2], len(layer), h.shape[2]])
        for backward, parameters in enumerate(layer):
            for item, length in enumerate(lengths):
                at = (depth * len(layer) + backward, item)
                for time in range(length)[:: -1 if backward else 1]:
                    h[at], c[at] = _cell(mode, parameters, x[time, item], h[at], c[at])
                    y[time, item, backward] = h[at]
        x = y.reshape(*x.shape[:2], -1)
    return [x, h, c] if mode == "lstm" else [x, h]


def cudnn_rnn(d: Draw) -> tuple[Case, list[np.ndarray]]:
    """Packs canonical parameters, runs them and unpacks them again."""
    newest, dtype = d.op.endswith("V3"), d.pick("float32", "float32", "float64", "float16")
    attrs = d.attrs("input_mode", "direction", rnn_mode=d.pick("lstm", *GATES))
    mode, depth, width = attrs["rnn_mode"], d.integer(1, 3), 1 + (attrs["direction"] == "bidirectional")
    steps, batch, units = d.integer(1, 4), d.integer(1, 3), d.integer(2, 3)
    features = units if attrs["input_mode"] == "skip_input" or d.flag() else units + 1
    skips = attrs["input_mode"] != "linear_input" and features == units
    state = units - 1 if newest and mode == "lstm" and d.flag() else units
    if state != units:
        attrs["num_proj"] = state

    def values(count: int, *shape: int) -> list[np.ndarray]:
        return list(d.rng().integers(-64, 65, [count, *shape]) / 64)  # Exact in every type.

    def direction(inputs: int) -> Direction:
        shapes = [(units, inputs), (units, state), (state, units), (units,), (units,)]
        counts = [GATES[mode], GATES[mode], int(state != units), GATES[mode], GATES[mode]]
        return Direction(*(values(count, *shape) for count, shape in zip(counts, shapes)))

    widths = [0 if skips else features, *[width * state] * (depth - 1)]
    layers = [[direction(inputs) for _ in range(width)] for inputs in widths]
    weights = [w for layer in layers for p in layer for w in p.input_weights + p.recurrent_weights + p.projection]
    biases = [b for layer in layers for p in layer for b in p.input_biases + p.recurrent_biases]
    x, h, c = (
        np.array(values(n, batch, size))
        for n, size in ((steps, features), (depth * width, state), (depth * width, units))
    )
    lengths = d.integers(batch, 0, steps) if newest else [steps] * batch
    results = _recur(mode, layers, x, h, c, lengths)

    run_attrs = {**attrs, **d.attrs("time_major", "is_training")}
    if not run_attrs.get("time_major", True):
        x, results[0] = x.swapaxes(0, 1), results[0].swapaxes(0, 1)
        h, c, *results[1:] = (each.reshape(batch, depth * width, -1) for each in (h, c, *results[1:]))
    g, sizes, version = d.graph(), (depth, units, features), "V2" if newest else ""
    canonical = [[g.const(each, dtype) for each in group] for group in (weights, biases)]
    blob = np.concatenate([each.ravel() for each in weights + biases])
    packed = g.op("CudnnRNNCanonicalToParams" + version, *sizes, *canonical, **attrs)
    params = g.input(blob, dtype)
    counts: dict[str, Any] = (
        {"num_params_weights": len(weights), "num_params_biases": len(biases)}
        if newest
        else {"num_params": len(weights)}
    )
    unpacked = g.op("CudnnRNNParamsToCanonical" + version, *sizes, params, **attrs, **counts)
    size = g.CudnnRNNParamsSize(*sizes, T=dtype, S="int64", **attrs)
    outputs = g.op(d.op, *(g.input(each, dtype) for each in (x, h, c)), params, *[lengths][:newest], **run_attrs)
    case = g.fetch(outputs[: len(results)], packed, unpacked[0][-1], unpacked[1][-1], size)
    expected = [each.astype(dtype) for each in (*results, blob, weights[-1], biases[-1])]
    return case, [*expected, np.array([blob.size], np.int64)]


def fft(d: Draw) -> tuple[Case, list[np.ndarray]]:
    """Any axes, cut or padded."""
    shape = d.shape((1, 3), 2)
    axes = d.axes(len(shape), d.integer(1, len(shape)))
    lengths = [shape[axis] + d.integer(-1, 2) for axis in axes]
    x = d.tensor(shape, "float64" if d.op == "RFFTND" else "complex128")
    types = d.attrs(Treal="float64", Tcomplex="complex128")
    return d.call(x, lengths, axes, **types), [getattr(np.fft, d.op[:-1].lower())(x, lengths, axes)]


def main() -> None:
    plan = [("CudnnRNN", cudnn_rnn, 12), ("CudnnRNNV2", cudnn_rnn, 6), ("CudnnRNNV3", cudnn_rnn, 36)]
    plan += [(op, fft, 5) for op in ("FFTND", "IFFTND", "RFFTND", "IRFFTND")]
    entries = []
    for op, function, count in plan:
        for name in (f"{op}/{number}" for number in range(count)):
            entries.append(encode_case(name, op, *function(Draw(op, Choices(name), small=True))))
    write_suite(GOLDEN_FOLDER / "numpy.pb.gz", entries)


if __name__ == "__main__":
    main()
