"""Random ops under a seed, whose streams are TensorFlow's."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from tools.differential.draws import INDICES, Case, Difference, Draw, array, draws

OWN_STREAM = Difference(
    "ParameterizedTruncatedNormal",
    "Under a seed the values repeat and have TensorFlow's distribution, but they are other values.",
)


def _seeds(d: Draw) -> dict[str, Any]:
    return {"seed": d.pick(1, 87654321, -5, 2**40 + 3), "seed2": d.pick(0, 7, -1, 2**35)}


def _seed_input(d: Draw) -> np.ndarray:
    return d.tensor([2 + d.rarely()], d.dtype("Tseed", among=INDICES), edge=True)


def _shape_input(d: Draw) -> np.ndarray:
    return array([-1] if d.rarely() else d.shape(), d.pick(tf.int32, tf.int64))


def _bounds(d: Draw, dtype: tf.DType) -> list[np.ndarray]:
    low = d.pick(0, -7, dtype.min)
    return [array(low, dtype), array(low if d.rarely() else d.pick(1, 10, dtype.max), dtype)]


def _uniform_is_exact(d: Draw, case: Case) -> Case:
    return case.exact() if "Uniform" in d.op else case


@draws("RandomUniform RandomStandardNormal TruncatedNormal")
def floats(d: Draw) -> Case:
    return _uniform_is_exact(d, d.call(_shape_input(d), dtype=d.dtype("dtype"), **_seeds(d)))


def _key_inputs(d: Draw) -> list[Any]:
    return [d.tensor([1 + d.rarely()], tf.uint64, edge=True), d.tensor([2], tf.uint64, edge=True), d.pick(1, 3)]


@draws("RandomUniformInt")
def integers(d: Draw) -> Case:
    return d.call(_shape_input(d), *_bounds(d, d.dtype("Tout")), **_seeds(d))


@draws("RandomShuffle")
def shuffle(d: Draw) -> Case:
    return d.call(d.tensor(None, d.dtype()), **_seeds(d)).exact()


@draws("Multinomial StatelessMultinomial")
def multinomial(d: Draw) -> Case:
    inputs = [d.tensor(d.shape(2, high=33), d.dtype(), edge=True), -1 if d.rarely() else d.dim(0, 17)]
    if d.has("seed"):
        return d.call(*inputs, **_seeds(d), **d.attrs("output_dtype"))
    return d.call(*inputs, _seed_input(d), **d.attrs("output_dtype"))


@draws(
    [
        f"Stateless{name}{form}"
        for name in ("RandomUniform", "RandomNormal", "TruncatedNormal", "RandomUniformInt", "RandomUniformFullInt")
        for form in ("", "V2")
    ],
    golden=6,
)
def stateless(d: Draw) -> Case:
    dtype = d.dtype("dtype")
    inputs: list[Any] = [_shape_input(d)]
    if d.has("Tseed"):
        inputs.append(_seed_input(d))
    else:
        inputs += _key_inputs(d)
    if "UniformInt" in d.op:
        return d.call(*inputs, *_bounds(d, d.pick(tf.int32, tf.int64)))
    return _uniform_is_exact(d, d.call(*inputs, dtype=dtype))


@draws("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg", golden=4)
def key_and_counter(d: Draw) -> Case:
    return d.call(_seed_input(d))


@draws("StatelessRandomGetAlg", golden=1)
def algorithm(d: Draw) -> Case:
    return d.call()


@draws("StatelessShuffle", golden=4)
def stateless_shuffle(d: Draw) -> Case:
    return d.call(d.tensor(None, d.dtype()), *_key_inputs(d)).exact()


@draws("RandomGamma RandomPoisson RandomPoissonV2", golden=5)
@draws("StatelessRandomGammaV2 StatelessRandomGammaV3 StatelessRandomPoisson", golden=5)
def by_rejection(d: Draw) -> Case:
    dtype = d.dtype(next(name for name in ("R", "Rtype", "dtype", "T") if d.has(name)))
    shape, parameters = d.shape((0, 2), high=5), d.tensor(d.shape((0, 2), high=3), dtype, 0, d.pick(2, 12, 60))
    attrs = d.attrs("dtype") if d.has("R") or d.has("Rtype") else {}
    if d.has("seed"):
        return d.call(array(shape, d.pick(*INDICES)), parameters, **attrs, **_seeds(d))
    shape += [size + d.rarely() for size in parameters.shape]
    stream = [_seed_input(d)] if d.has("Tseed") else _key_inputs(d)
    return d.call(array(shape, d.pick(*INDICES)), *stream, parameters, **attrs)


@draws("ParameterizedTruncatedNormal", golden=16)
def bounded_normal(d: Draw) -> Case:
    """Compares the mean and the mean square of many samples."""
    g, dtype, rows = d.graph(), d.pick("float32", "float64"), d.integer(1, 2)
    low = d.tensor([rows], dtype, -2, 1.5)
    parameters = [d.tensor([], dtype, -1, 1), d.tensor([rows], dtype, 0.3, 1), low, low + d.pick(0.2, 1, 9)]
    if d.flag(0.1):
        d.known(OWN_STREAM)
        return g.fetch(g.op(d.op, [rows, 3], *parameters, **_seeds(d)))
    samples = g.op(d.op, [rows, 20000], *parameters, **_seeds(d))
    moments = [g.Mean(samples, 1), g.Sqrt(g.Mean(g.Square(samples), 1))]
    return g.fetch([g.AddV2(each, array(3, dtype)) for each in moments]).within(0.02)


@draws("RngSkip RngReadAndSkip StatefulUniform StatefulUniformInt StatefulUniformFullInt", golden=3)
@draws("StatefulStandardNormalV2 StatefulTruncatedNormal", golden=3)
def generator(d: Draw) -> Case:
    g, size = d.graph(), 2 if d.rarely() else d.pick(3, 4)
    state = g.VarHandleOp(dtype="int64", shape=[size], shared_name="state")
    g.AssignVariableOp(state, d.tensor([size], "int64", edge=True))
    inputs = [state, 1, d.integer(0, 1000) if "Skip" in d.op else array(d.shape(), "int64")]
    attrs = {} if "Skip" in d.op else {"dtype": d.dtype("dtype")}
    if d.op == "StatefulUniformInt":
        inputs += [array(bound, attrs["dtype"]) for bound in (d.pick(0, -7), d.pick(1, 10, 2**31 - 1))]
    results = [g.op(d.op, *inputs, **attrs) for _ in range(2)]
    return _uniform_is_exact(d, g.fetch(results, g.ReadVariableOp(state, dtype="int64")))


@draws("FractionalMaxPool FractionalAvgPool")
def fractional_pool(d: Draw) -> Case:
    shape = [d.integer(1, 2), d.integer(2, 9), d.integer(2, 9), d.integer(1, 2)]
    ratios = [1, *(0.5 if d.rarely() else d.pick(1.44, 1, 1.73, 2, 2.5) for _ in range(2)), 1]
    attrs = d.attrs("pseudo_random", "overlapping", deterministic=not d.rarely(), pooling_ratio=ratios, **_seeds(d))
    return d.call(d.tensor(shape, d.dtype()), **attrs)
