"""Matrix products and linear algebra."""

from __future__ import annotations

import numpy as np
import tensorflow as tf

from tools.differential.draws import Case, Difference, Draw, array, draws

INDEFINITE = Difference(
    "Cholesky BatchCholesky",
    "A matrix that is not positive definite gives NaNs in the lower triangle and zeros above it; TensorFlow leaves the "
    "upper triangle uninitialised, and writes zeros instead of complex NaNs.",
)


def _factor(d: Draw, shape: list[int], dtype: tf.DType) -> np.ndarray:
    """TensorFlow sums 16-bit floats in their own precision, so their products must not cancel."""
    return d.tensor(shape, dtype, 0, 1) if dtype.is_floating and dtype.size == 2 else d.tensor(shape, dtype)


@draws("MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3 SparseMatMul", weight=3, golden=12)
def product(d: Draw) -> Case:
    a_type = b_type = d.dtype("T" if d.has("T") else "Ta")
    attrs = d.attrs("transpose_a", "transpose_b", "adj_x", "adj_y", "a_is_sparse", "b_is_sparse", Tout=a_type)
    if d.op == "SparseMatMul":
        b_type = d.dtype("Tb")
    elif d.has("Tout") and d.flag(0.2):
        a_type, b_type, attrs["Tout"] = d.pick(tf.int8, tf.uint8), d.pick(tf.int8, tf.uint8), tf.int32
    a_batch, b_batch = d.broadcast_shapes(2, (0, 3)) if d.has("adj_x") else ([], [])
    if d.op == "BatchMatMul":
        b_batch = a_batch
    m, n, k = (d.dim(0, 16 if a_type.size == 2 else 67 if a_batch or b_batch else 257) for _ in range(3))
    if np.prod(np.broadcast_shapes(a_batch, b_batch)) * max(m * n, m * k, n * k) > 4 * d.max_elements:
        d.reject()
    a = [k, m] if attrs.get("transpose_a") or attrs.get("adj_x") else [m, k]
    k += d.rarely()
    b = [n, k] if attrs.get("transpose_b") or attrs.get("adj_y") else [k, n]
    return d.call(_factor(d, a_batch + a, a_type), _factor(d, b_batch + b, b_type), **attrs)


def _with_ellipsis(d: Draw, letters: list[str]) -> list[str]:
    at = d.integer(0, len(letters))
    return [*letters[:at], "...", *letters[at:]]


@draws("Einsum", weight=5, golden=40)
def einsum(d: Draw) -> Case:
    dtype, count = d.dtype(), d.pick(2, 1, 2)
    sizes = {letter: d.dim(0, 2 if dtype.size == 2 else 9) for letter in "abcde"}
    terms = [[d.pick(*sizes) for _ in range(d.integer(0, 4))] for _ in range(count)]
    used = sorted({letter for term in terms for letter in term})
    output = [used[i] for i in d.permutation(len(used))[: d.integer(0, len(used))]]
    if output and d.flag(0.1):
        output.append(d.pick(*output))
    if d.flag(0.4):
        terms = [_with_ellipsis(d, term) if d.flag(0.8) else term for term in terms]
        output = output if d.rarely() else _with_ellipsis(d, output)
    inputs = []
    for term, unnamed in zip(terms, d.broadcast_shapes(count, (0, 2))):
        shape = [size for label in term for size in (unnamed if label == "..." else [sizes[label]])]
        if np.prod(shape) > d.max_elements:
            d.reject()
        inputs.append(_factor(d, [size + 1 for size in shape] if d.rarely() else shape, dtype))
    return d.call(inputs, equation=",".join(map("".join, terms)) + "->" + "".join(output))


@draws("Cross", golden=4)
def cross(d: Draw) -> Case:
    dtype, shape = d.dtype(), [*d.shape((0, 2)), 3 + d.rarely()]
    return d.call(_factor(d, shape, dtype), _factor(d, shape, dtype))


def _well_conditioned(d: Draw, batch: list[int], n: int, dtype: tf.DType) -> np.ndarray:
    return array(d.tensor([*batch, n, n], dtype, -1, 1) / max(n, 1) + 2 * np.eye(n), dtype)


def _square(d: Draw, batch: list[int], n: int, dtype: tf.DType) -> np.ndarray:
    """Its rows are shuffled, so elimination has to pivot."""
    if d.rarely():
        return np.zeros([*batch, n, n + d.flag()], dtype.as_numpy_dtype)
    return _well_conditioned(d, batch, n, dtype)[..., d.permutation(n), :]


@draws("MatrixInverse MatrixDeterminant LogMatrixDeterminant BatchMatrixInverse BatchMatrixDeterminant", golden=6)
def invert(d: Draw) -> Case:
    return d.call(_square(d, d.shape((0, 2), high=3), d.dim(0, 33), d.dtype()), **d.attrs("adjoint"))


@draws("MatrixSolve MatrixTriangularSolve BatchMatrixSolve BatchMatrixTriangularSolve")
def solve(d: Draw) -> Case:
    dtype, n, batch = d.dtype(), d.dim(0, 33), d.shape((0, 2), high=3)
    if d.has("lower"):
        matrix, batch = _well_conditioned(d, d.broadcastable(batch), n, dtype), d.broadcastable(batch)
    else:
        matrix = _square(d, batch, n, dtype)
    return d.call(matrix, d.tensor([*batch, n + d.rarely(), d.dim(0, 17)], dtype), **d.attrs("adjoint", "lower"))


@draws("Cholesky BatchCholesky")
def cholesky(d: Draw) -> Case:
    dtype, n = d.dtype(), d.dim(0, 33)
    matrix = _well_conditioned(d, d.shape((0, 2), high=3), n, dtype)
    indefinite = d.flag(0.1)
    d.known(INDEFINITE, indefinite and (n > 1 or dtype.is_complex))
    return d.call(-matrix if indefinite else matrix)
