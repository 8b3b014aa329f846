"""Matrix decompositions and least squares. Vectors whose signs are free are checked through products."""

from __future__ import annotations

import numpy as np

from tools.differential.draws import Case, Difference, Draw, DType, Graph, Output, Shape, array, draws

SIGNS = Difference(
    "Svd BatchSvd SelfAdjointEig SelfAdjointEigV2 BatchSelfAdjointEig BatchSelfAdjointEigV2",
    "The work is done in double precision, so a vector may have the opposite sign, and a basis of a null space or of a "
    "repeated value may be another one.",
)
NO_EQUATIONS = Difference(
    "MatrixSolveLs BatchMatrixSolveLs", "Without rows the solution is zero; TensorFlow leaves it uninitialised."
)


def _matrices(d: Draw, shape: Shape, dtype: DType | str) -> np.ndarray:
    """Well conditioned, so that the answers do not depend on the precision."""
    rng, (*batch, rows, columns) = d.rng(), shape
    u, _, v = np.linalg.svd(rng.standard_normal(shape), full_matrices=False)
    return array(u * rng.uniform(1, 3, [*batch, 1, min(rows, columns)]) @ v, dtype)


def _shape(d: Draw) -> Shape:
    return [*d.shape((0, 2), high=2), d.dim(0, 20), d.dim(0, 20)]


def _real(d: Draw) -> DType:
    return d.dtype(among=["float32", "float64"])


def _gram(g: Graph, vectors: Output) -> Output:
    return g.BatchMatMulV2(vectors, vectors, adj_x=True)


def _recomposed(g: Graph, left: Output, values: Output, right: Output) -> Output:
    return g.BatchMatMulV2(g.Mul(left, g.ExpandDims(values, -2)), right, adj_y=True)


@draws("Qr")
def qr(d: Draw) -> Case:
    shape, dtype = _shape(d), _real(d)
    return d.call(d.tensor([3], dtype) if d.rarely() else _matrices(d, shape, dtype), **d.attrs("full_matrices"))


@draws("Svd BatchSvd", golden=6)
def svd(d: Draw) -> Case:
    g, shape, attrs = d.graph(), _shape(d), d.attrs("compute_uv", "full_matrices")
    s, u, v = g.op(d.op, _matrices(d, shape, _real(d)), **attrs)
    if not attrs["compute_uv"]:
        return g.fetch(s)
    if d.flag(0.2):
        d.known(SIGNS)
        return g.fetch(s, u, v)
    thin = [g.GatherV2(each, array(range(min(shape[-2:])), "int32"), -1) for each in (u, v)]
    return g.fetch(s, _gram(g, u), _gram(g, v), _recomposed(g, thin[0], s, thin[1]))


@draws("SelfAdjointEigV2 BatchSelfAdjointEigV2 SelfAdjointEig BatchSelfAdjointEig", golden=4)
def eigenvalues(d: Draw) -> Case:
    g, (*batch, size, _), attrs = d.graph(), _shape(d), d.attrs("compute_v")
    size = size if attrs else max(size, 1)
    result = g.op(d.op, _matrices(d, [*batch, size, size + d.rarely()], _real(d)), **attrs)
    if not attrs:
        result = g.GatherV2(result, 0, -2), g.GatherV2(result, list(range(1, size + 1)), -2)
    values, vectors = result
    if not attrs.get("compute_v", True):
        return g.fetch(values)
    if d.flag(0.2):
        d.known(SIGNS)
        return g.fetch(values, vectors)
    return g.fetch(values, _gram(g, vectors), _recomposed(g, vectors, values, vectors))


@draws("MatrixSolveLs BatchMatrixSolveLs", golden=6)
def least_squares(d: Draw) -> Case:
    shape, dtype, fast = _shape(d), _real(d), d.flag()
    matrices = _matrices(d, shape, dtype)
    d.known(NO_EQUATIONS, shape[-2] == 0)
    if not fast and d.flag(0.3):
        matrices[..., :1] = 0
    right = d.tensor([*shape[:-2], shape[-2] + d.rarely(), d.dim(0, 5)], dtype)
    return d.call(matrices, right, array(-1 if d.rarely() else d.pick(0, 0.5), "float64"), fast=fast)


@draws("Lu")
def lu(d: Draw) -> Case:
    size, dtype = d.dim(0, 40), d.pick("float64", "complex128", "float32")
    shape = [*d.shape((0, 2), high=2), size, size + d.rarely()]
    # Each row has one large entry, so that rounding chooses no other pivot.
    matrices = d.rng().uniform(-1, 1, shape) + 2 * size * np.eye(size, shape[-1])[d.rng().permutation(size)]
    return d.call(array(matrices, dtype), **d.attrs("output_idx_type"))
