"""Ops that take index tensors, and those that compute them."""

from __future__ import annotations

import math

import numpy as np

from tools.differential.draws import FLOATS, INDICES, INTS, Case, Difference, Draw, array, draws
from tools.differential.draws._slices import bad_indices_policy, disturbed, index_tuples, row_indices

HALF_ZEROS = Difference(
    "Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2 ListDiff",
    "-0 equals 0 in every float type; TensorFlow hashes the bits of 16-bit floats, and so mostly tells them apart.",
)


def _has_negative_half_zero(values: np.ndarray) -> bool:
    return values.dtype.name in ("float16", "bfloat16") and bool((values.view(np.uint16) == 0x8000).any())


@draws("Gather GatherV2", weight=3, golden=12)
def gather(d: Draw) -> Case:
    shape = d.shape((1, 4))
    axis = d.integer(0, len(shape) - 1) if d.op == "GatherV2" else 0
    batch_dims = d.integer(0, axis) if d.flag() else 0
    picked = d.shape((0, 2), high=3 if d.small else 7)
    params = d.tensor(shape, d.dtype("Tparams"), edge=True)
    indices = row_indices(d, disturbed(d, shape[:batch_dims]) + picked, shape[axis], d.dtype("Tindices"))
    if d.op == "Gather":
        return d.call(params, indices, **d.attrs("validate_indices")).exact()
    batch_dims -= indices.ndim * (bool(picked) and d.flag(0.3))
    return d.call(params, indices, array(axis - len(shape) * d.flag(), d.dtype("Taxis")), batch_dims=batch_dims).exact()


@draws("GatherNd", weight=2, golden=12)
def gather_nd(d: Draw) -> Case:
    shape = d.shape((1, 4))
    indices, _ = index_tuples(d, shape, d.dtype("Tindices"), least_depth=0)
    return d.call(d.tensor(shape, d.dtype("Tparams")), indices, **bad_indices_policy(d)).exact()


@draws("ScatterNd ScatterNdNonAliasingAdd TensorScatterUpdate")
@draws("TensorScatterAdd TensorScatterSub TensorScatterMin TensorScatterMax")
def scatter_nd(d: Draw) -> Case:
    shape, dtype = d.shape((1, 4)), d.dtype()
    indices, selected = index_tuples(d, shape, d.dtype("Tindices"))
    updates = d.tensor(disturbed(d, selected), dtype)
    if d.op == "ScatterNd":
        return d.call(indices, updates, array(shape, indices.dtype), **bad_indices_policy(d))
    return d.call(d.tensor(shape, dtype), indices, updates, **bad_indices_policy(d))


@draws("InplaceUpdate InplaceAdd InplaceSub", golden=4)
def inplace(d: Draw) -> Case:
    shape, dtype, count, g = d.shape((1, 3), low=1), d.dtype(among=FLOATS + INTS), d.dim(high=9), d.graph()
    rows, values = d.tensor([count], "int32"), d.tensor(disturbed(d, [count, *shape[1:]]), dtype)
    return g.fetch(g.op(d.op, g.DeepCopy(d.tensor(shape, dtype)), rows, values))


@draws("DynamicPartition")
def dynamic_partition(d: Draw) -> Case:
    shape, count = d.shape(), d.integer(1, 4)
    partitions = row_indices(d, disturbed(d, shape[: d.integer(0, len(shape))]), count, INDICES[0])
    return d.call(d.tensor(shape, d.dtype()), partitions, num_partitions=count).exact()


@draws("DynamicStitch ParallelDynamicStitch")
def dynamic_stitch(d: Draw) -> Case:
    row, dtype = d.shape((0, 2), high=3 if d.small else 17), d.dtype()
    shapes = [d.shape((0, 2), high=3) for _ in range(d.integer(1, 3))]
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    # Every row is named, since TensorFlow leaves the others uninitialised.
    order = d.distinct([ends[-1]], "int32") // (d.integer(1, 2) if d.op == "DynamicStitch" else 1)
    indices = [part.reshape(shape) for part, shape in zip(np.split(order, ends), shapes)]
    return d.call(indices, [d.tensor(disturbed(d, shape + row), dtype) for shape in shapes]).exact()


@draws("InvertPermutation")
def invert_permutation(d: Draw) -> Case:
    return d.call(array(disturbed(d, d.permutation(d.dim(high=33))), d.dtype()))


@draws("UnravelIndex")
def unravel_index(d: Draw) -> Case:
    dims, dtype = d.shape((1, 4)), d.dtype("Tidx")
    return d.call(d.indices(d.shape((0, 1)), math.prod(dims) + 2 * d.rarely(), dtype), array(dims, dtype))


@draws("Where", weight=2, golden=12)
def where(d: Draw) -> Case:
    return d.call(d.tensor(d.shape((1, 5)), "bool" if d.flag() else d.dtype(), -1, 1, edge=True))


@draws("TopKV2", weight=3, golden=12)
def top_k(d: Draw) -> Case:
    shape = d.shape((1, 3))
    values = d.tensor(shape, d.dtype(), edge=True)
    values[values != values] = 0  # noqa: PLR0124 - TensorFlow's order of NaNs depends on its algorithm.
    k = shape[-1] + 1 if d.rarely() else d.integer(0, min(shape[-1], d.pick(shape[-1], 3)))
    return d.call(values, array(k, d.dtype("Tk")), **d.attrs("sorted", "index_type")).exact()


@draws("NthElement")
def nth_element(d: Draw) -> Case:
    shape = d.shape((1, 3), low=1)
    return d.call(d.tensor(shape, d.dtype()), d.integer(0, shape[-1] - 1 + d.rarely()), reverse=d.flag()).exact()


@draws("InTopK InTopKV2")
def in_top_k(d: Draw) -> Case:
    (batch, classes), dtype = d.shape(2), d.dtype()
    inputs = d.tensor([batch, classes], edge=True), d.tensor(disturbed(d, [batch]), dtype, -1, classes)
    k = d.integer(0, classes)
    return d.call(*inputs, k=k) if d.op == "InTopK" else d.call(*inputs, array(k, dtype))


@draws("LowerBound UpperBound")
def search_sorted(d: Draw) -> Case:
    (batch, width), dtype = d.shape(2), d.dtype()
    rows = array(np.sort(d.tensor([batch, width], dtype).astype(np.float64)), dtype)
    return d.call(rows, d.tensor([batch + d.rarely(), d.dim(high=9)], dtype, edge=True), **d.attrs("out_type"))


@draws("Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2")
def unique(d: Draw) -> Case:
    by_axis = d.op.endswith("V2") and d.flag(0.7)
    shape = d.shape((1, 3)) if by_axis else disturbed(d, [2 * d.dim()])
    values = d.tensor(shape, d.dtype(), 0, d.pick(1, 3), edge=True)
    axis = [array([d.axis(len(shape))] * by_axis, d.pick(*INDICES))] * d.op.endswith("V2")
    d.known(HALF_ZEROS, _has_negative_half_zero(values))
    return d.call(values, *axis, **d.attrs("out_idx")).exact()


@draws("ListDiff")
def list_diff(d: Draw) -> Case:
    dtype = d.dtype()
    x, y = (d.tensor(disturbed(d, [d.dim()]), dtype, 0, 4, edge=True) for _ in range(2))
    d.known(HALF_ZEROS, _has_negative_half_zero(x) or _has_negative_half_zero(y))
    return d.call(x, y, **d.attrs("out_idx")).exact()
