"""Random ops under a seed, whose streams are TensorFlow's."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from tools.differential.draws import INDICES, Case, Draw, array, draws


def _seeds(d: Draw) -> dict[str, int]:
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
        inputs += [d.tensor([1 + d.rarely()], tf.uint64, edge=True), d.tensor([2], tf.uint64, edge=True), d.pick(1, 3)]
    if "UniformInt" in d.op:
        return d.call(*inputs, *_bounds(d, d.pick(tf.int32, tf.int64)))
    return _uniform_is_exact(d, d.call(*inputs, dtype=dtype))


@draws("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg", golden=4)
def key_and_counter(d: Draw) -> Case:
    return d.call(_seed_input(d))


@draws("StatelessRandomGetAlg", golden=1)
def algorithm(d: Draw) -> Case:
    return d.call()
