"""Sparse and ragged tensors, sets and feature crosses."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import tensorflow as tf

from tools.differential.draws import Case, Difference, Draw, array, draws
from tools.differential.draws._sparse import longs, nested_splits, ragged_values, row_splits, sparse, spoiled

STRING_BYTES = Difference(
    "SerializeSparse SerializeManySparse",
    "Values that are strings go into the TensorProto's string_val, not its tensor_content. Both programs read both.",
)
NO_ROWS = Difference(
    "RaggedFillEmptyRows", "With no rows, the row ids are still a vector; TensorFlow gives shape [0,1]."
)


@draws("SparseToDense")
def to_dense(d: Draw) -> Case:
    dtype, index_type, validate = d.dtype(), d.dtype("Tindices"), d.flag()
    x = spoiled(d, sparse(d, d.shape((1, 4)), dtype, ordered=validate and not d.rarely()))
    indices = x.indices[:, 0] if len(x.shape) == 1 and d.flag() else x.indices
    values = d.tensor([], dtype) if d.flag(0.3) else x.values
    if indices.shape == (1,) and d.flag():
        indices = indices[0]
    shape = array(x.shape, index_type)
    return d.call(array(indices, index_type), shape, values, d.tensor([], dtype), validate_indices=validate).exact()


@draws("SparseReshape")
def reshape(d: Draw) -> Case:
    shape = d.shape((1, 4))
    x = sparse(d, shape, "float32", ordered=d.flag())
    dims = [shape[i] for i in d.permutation(len(shape))]
    cut = d.integer(0, len(dims))
    wanted = [math.prod(dims[:cut]), *dims[cut:]]
    if d.flag():
        wanted[d.axis(len(wanted))] = -1
    if d.rarely():
        wanted.append(d.pick(7, -1, -2))
    return d.call(x.indices, x.shape, longs(wanted))


@draws("SparseFillEmptyRows RaggedFillEmptyRows")
def fill_empty_rows(d: Draw) -> Case:
    dtype = d.dtype()
    x = spoiled(d, sparse(d, d.shape((1, 3)), dtype, ordered=d.flag()))
    if d.op == "RaggedFillEmptyRows":
        d.known(NO_ROWS, x.shape[0] == 0)
        return d.call(longs(x.indices[:, 0]), x.values, longs(x.shape[0]), d.tensor([], dtype)).exact()
    return d.call(*x, d.tensor([], dtype)).exact()


@draws("SparseReorder")
def reorder(d: Draw) -> Case:
    return d.call(*sparse(d, d.shape((1, 4)), d.dtype(), ordered=d.flag(0.2))).exact()


@draws("SparseConcat")
def concat(d: Draw) -> Case:
    shape, dtype = d.shape((1, 3)), d.dtype()
    axis = d.axis(len(shape))
    parts = []
    for _ in range(d.integer(2, 4)):
        shape[0 if d.rarely() else axis] = d.dim(high=9)
        parts.append(sparse(d, shape, dtype, ordered=d.flag()))
    return d.call(*map(list, zip(*parts)), concat_dim=axis).exact()


@draws("SparseSlice")
def box(d: Draw) -> Case:
    shape = d.shape((1, 3))
    start = [d.integer(0, size + 1 if d.flag(0.2) else size // 2) for size in shape]
    extent = [d.integer(0, size + 2) for size in shape]
    return d.call(*sparse(d, shape, d.dtype(), ordered=d.flag()), longs(start), longs(extent)).exact()


@draws("SparseSplit")
def split(d: Draw) -> Case:
    shape = d.shape((1, 3), low=1)
    axis = d.axis(len(shape))
    parts = shape[axis] + 1 if d.rarely() and not d.large else d.integer(1, min(shape[axis], 5))
    return d.call(longs(axis), *sparse(d, shape, d.dtype(), ordered=d.flag()), num_split=parts).exact()


@draws("SparseAdd SparseSparseMaximum SparseSparseMinimum")
def two_sparse(d: Draw) -> Case:
    shape, dtype = d.shape((1, 3)), d.dtype()
    a, b = sparse(d, shape, dtype), sparse(d, [*shape[:-1], shape[-1] + d.rarely()], dtype)
    return d.call(*a, *b, *([array(d.pick(0, 1, 2), dtype.real_dtype)] if d.op == "SparseAdd" else []))


@draws("SparseTensorDenseAdd")
def add_to_dense(d: Draw) -> Case:
    shape, dtype, index_type = d.shape((1, 4)), d.dtype(), d.dtype("Tindices")
    x = spoiled(d, sparse(d, shape, dtype, ordered=d.flag()))
    return d.call(array(x.indices, index_type), x.values, array(x.shape, index_type), d.tensor(shape, dtype))


@draws("SparseTensorDenseMatMul")
def matmul(d: Draw) -> Case:
    dtype = d.dtype()
    # TensorFlow rounds each partial sum of bfloat16, so long sums drift.
    rows, depth, columns = d.shape(3, high=2 if dtype.name == "bfloat16" else 8 if d.small else 70)
    attrs = d.attrs("adjoint_a", "adjoint_b")
    a = spoiled(d, sparse(d, [depth, rows] if attrs["adjoint_a"] else [rows, depth], dtype, ordered=d.flag()))
    depth += d.rarely()
    b = d.tensor([columns, depth] if attrs["adjoint_b"] else [depth, columns], dtype)
    return d.call(array(a.indices, d.dtype("Tindices")), a.values, a.shape, b, **attrs)


@draws("SparseReduceSum SparseReduceMax SparseReduceSumSparse SparseReduceMaxSparse")
def reduce(d: Draw) -> Case:
    shape, dtype = d.shape((1, 3), low=1, high=5), d.dtype()
    axes = [len(shape)] if d.rarely() else d.axes(len(shape))
    x = sparse(d, shape, dtype, ordered=d.flag(), low=0 if dtype.size == 2 else None)
    return d.call(*x, array(axes, "int32"), **d.attrs("keep_dims"))


@draws("SparseDenseCwiseAdd SparseDenseCwiseMul SparseDenseCwiseDiv")
def with_dense(d: Draw) -> Case:
    shape, dtype = d.shape((1, 4)), d.dtype()
    dense = d.tensor([2, *shape] if d.rarely() else d.broadcastable(shape), dtype, 1)
    return d.call(*sparse(d, shape, dtype, ordered=d.flag()), dense)


@draws("SparseSoftmax")
def softmax(d: Draw) -> Case:
    return d.call(*sparse(d, d.shape(1 if d.rarely() else (2, 4), high=17), d.dtype(), ordered=d.flag()))


@draws("SparseBincount RaggedBincount")
def bincount(d: Draw) -> Case:
    index_type, dtype = d.dtype("Tidx"), d.dtype()
    if d.op == "SparseBincount":
        x = sparse(d, d.shape((1, 2), low=1, high=17), "int32")
        first, count, rest = x.indices, len(x.indices), [x.shape]
    else:
        first = row_splits(d, d.dim(1))
        count, rest = int(first[-1]), []
    values, size = d.indices([count], 7, index_type), array(-1 if d.rarely() else d.integer(1, 8), index_type)
    return d.call(first, values, *rest, size, d.tensor([d.pick(0, count)], dtype), **d.attrs("binary_output"))


@draws("DenseCountSparseOutput SparseCountSparseOutput RaggedCountSparseOutput")
def sparse_counts(d: Draw) -> Case:
    shape, before, after = d.shape((1, 2), low=1, high=17), [], []
    if d.op.startswith("Sparse"):
        x = sparse(d, shape, "int32")
        shape, before, after = [len(x.indices)], [x.indices], [x.shape]
    elif d.op.startswith("Ragged"):
        before = [row_splits(d, shape[0])]
        shape = [int(before[0][-1])]
    values, weights = d.tensor(shape, d.dtype(), -d.rarely(), 6), d.tensor(d.pick([0], shape), d.dtype("output_type"))
    limits = {"minlength": d.pick(-1, 3, 9), "maxlength": d.pick(-1, 0, 4, 11)}
    return d.call(*before, values, *after, weights, **limits, **d.attrs("binary_output"))


def _feature_type(d: Draw) -> str:
    return d.pick("string", "int64")


def _hash_attrs(d: Draw, *, hashed: bool) -> dict[str, Any]:
    return {"hashed_output": hashed, "num_buckets": d.pick(0, 7, 1000), "hash_key": d.pick(0xDECAFCAFFE, 0, -5)}


@draws("SparseCross SparseCrossV2 SparseCrossHashed")
def sparse_cross(d: Draw) -> Case:
    rows, strong = d.dim(1, 5), d.flag()
    columns = [sparse(d, [rows, d.dim(1, 3)], _feature_type(d)) for _ in range(d.integer(0, 3))]
    # TensorFlow crashes on the strong hash of a dense integer.
    dense_types = ["string" if strong else _feature_type(d) for _ in range(d.integer(0 if columns else 1, 2))]
    dense = [d.tensor([rows + d.rarely(), d.dim(high=2)], dtype, edge=True) for dtype in dense_types]
    inputs = [*([column[part] for column in columns] for part in range(3)), dense]
    if d.op == "SparseCrossV2":
        return d.call(*inputs, d.pick("_X_", "", "-"))
    if d.op == "SparseCrossHashed":
        return d.call(*inputs, longs(d.pick(0, 7, 1000)), np.bool_(strong), longs(d.integers(2, -9, 9)))
    dtype = _feature_type(d)
    # In TensorFlow 2.19, joining takes strings only.
    if dtype == "string" and any(values.dtype != object for values in [*inputs[1], *dense]):
        dtype = "int64"
    return d.call(*inputs, out_type=dtype, internal_type=dtype, **_hash_attrs(d, hashed=dtype == "int64"))


@draws("RaggedCross")
def ragged_cross(d: Draw) -> Case:
    rows, order = d.dim(1, 5), "".join(d.pick(*"RSD") for _ in range(d.integer(1, 3)))
    splits = [row_splits(d, rows, d.pick("int64", "int32")) for _ in range(order.count("R"))]
    values = [d.tensor([int(each[-1])], _feature_type(d)) for each in splits]
    columns = [sparse(d, [rows, d.dim(1, 3)], _feature_type(d)) for _ in range(order.count("S"))]
    dense = [d.tensor([rows + d.rarely(), d.dim(1, 2)], _feature_type(d)) for _ in range(order.count("D"))]
    dtype = _feature_type(d)
    attrs = {"out_values_type": dtype, **d.attrs("out_row_splits_type"), **_hash_attrs(d, hashed=dtype == "int64")}
    parts = [[column[part] for column in columns] for part in range(3)]
    return d.call(values, splits, *parts, dense, input_order=order, **attrs)


@draws("DenseToDenseSetOperation DenseToSparseSetOperation SparseToSparseSetOperation SetSize")
def sets(d: Draw) -> Case:
    outer, dtype = d.shape((1, 2), low=1, high=9), d.dtype()
    inputs: list[Any] = []
    for kind in ["Sparse"] if d.op == "SetSize" else d.op.removesuffix("SetOperation").split("To"):
        shape = [outer[0] + d.rarely(), *outer[1:], d.dim(1, 6)]
        if kind == "Dense":
            inputs.append(d.tensor(shape, dtype, -3, 4))
        else:
            x = sparse(d, shape, dtype)
            inputs += [x.indices, d.tensor(x.values.shape, dtype, -3, 4), x.shape]
    operation = d.pick("a-b", "b-a", "intersection", "union")
    return d.call(*inputs, **d.attrs("validate_indices", set_operation=operation))


@draws("RaggedTensorToTensor")
def ragged_to_dense(d: Draw) -> Case:
    dtype, index_type = d.dtype(), d.dtype("Tindex")
    nested = nested_splits(d, d.integer(1, 3), index_type)
    values = ragged_values(d, nested, dtype)
    kinds = [d.pick("ROW_SPLITS", "VALUE_ROWIDS") for _ in nested]
    partitions = [
        splits if kind == "ROW_SPLITS" else array(np.repeat(np.arange(len(splits) - 1), np.diff(splits)), index_type)
        for kind, splits in zip(kinds, nested)
    ]
    if kinds[0] == "VALUE_ROWIDS":
        kinds, partitions = ["FIRST_DIM_SIZE", *kinds], [array(len(nested[0]) - 1, index_type), *partitions]
    outer = [d.pick(-1, d.integer(0, 5)) for _ in range(len(nested) + 1 + d.rarely())]
    shape = d.pick(-1, [*outer, *(d.pick(-1, size) for size in values.shape[1:])])
    padding = d.tensor(d.broadcastable(values.shape[1:]), dtype)
    return d.call(array(shape, d.dtype("Tshape")), values, padding, partitions, row_partition_types=kinds).exact()


@draws("RaggedTensorToSparse")
def ragged_to_sparse(d: Draw) -> Case:
    nested = nested_splits(d, d.integer(1, 3), d.dtype("Tsplits"))
    values = ragged_values(d, nested, d.dtype())
    nested[0][0] += d.rarely()
    return d.call(nested, values).exact()


@draws("RaggedRange")
def ragged_range(d: Draw) -> Case:
    dtype, rows = d.dtype(), d.dim(high=20)
    starts, limits, deltas = (d.tensor(d.pick([rows], []), dtype, -6, 6) for _ in range(3))
    deltas = deltas if d.rarely() and dtype.is_integer else array(np.where(abs(deltas) < 0.4, 1, deltas), dtype)
    return d.call(starts, limits, deltas, **d.attrs("Tsplits"))


@draws("RaggedGather")
def ragged_gather(d: Draw) -> Case:
    nested = nested_splits(d, d.integer(1, 3), d.dtype("Tsplits"))
    values = ragged_values(d, nested, d.dtype("Tvalues"))
    indices = d.indices(d.shape((1, 3), high=3), len(nested[0]) - 1 + 3 * d.rarely(), d.dtype("Tindices"))
    return d.call(nested, values, indices, OUTPUT_RAGGED_RANK=len(nested) + indices.ndim - 1).exact()


@draws("RaggedTensorToVariant RaggedTensorFromVariant")
def through_variants(d: Draw) -> Case:
    g, dtype, index_type = d.graph(), d.dtype("Tvalues"), d.dtype("Tsplits")
    levels, batched = d.integer(0, 3), d.flag(0.7)
    nested = nested_splits(d, levels, index_type) if levels else []
    values = ragged_values(d, nested, dtype) if levels else d.tensor(d.shape((2, 3), low=1), dtype)
    packed = g.RaggedTensorToVariant(nested, values, batched_input=batched, Tsplits=index_type)
    part_levels, rank = max(levels - batched, 0), int(batched)
    if d.flag(0.4):
        packed, rank = g.Reshape(packed, d.pick([1, -1], [-1, 1])), 2
    attrs = {"Tvalues": dtype, "Tsplits": index_type, "output_ragged_rank": part_levels + rank + d.rarely()}
    return g.fetch(g.RaggedTensorFromVariant(packed, input_ragged_rank=d.pick(part_levels, -1), **attrs)).exact()


@draws("SerializeSparse SerializeManySparse DeserializeSparse DeserializeManySparse", golden=5)
def serialize(d: Draw) -> Case:
    g, dtype, rank = d.graph(), d.pick("float32", "int64", "string", "bool"), d.integer(1, 3)
    packing = "string" if d.op == "DeserializeManySparse" else d.pick("string", "variant")
    if d.op == "SerializeManySparse" or (d.op != "SerializeSparse" and d.flag(0.3)):
        tensor = sparse(d, d.shape(rank + 1, low=1, high=3), dtype, ordered=not d.rarely())
        packed = g.SerializeManySparse(*spoiled(d, tensor), out_type=packing)
    else:
        parts = [sparse(d, d.shape(rank + d.rarely(), low=1, high=3), dtype) for _ in range(d.integer(1, 3))]
        packed = g.Pack([g.SerializeSparse(*part, out_type=packing) for part in parts])
    if d.op == "DeserializeManySparse":
        if d.flag():
            packed = tf.io.serialize_many_sparse(tf.SparseTensor(*sparse(d, [2] * (rank + 1), dtype))).numpy()
        return g.fetch(g.DeserializeManySparse(packed, dtype=dtype)).exact()
    reshaped = d.pick(lambda: packed, lambda: g.GatherV2(packed, 0, 0), lambda: g.Pack([packed, packed]))()
    shown = [packed] * d.flag()
    d.known(STRING_BYTES, bool(shown) and dtype == packing == "string")
    return g.fetch(g.DeserializeSparse(reshaped, dtype="int32" if d.rarely() else dtype), shown).exact()
