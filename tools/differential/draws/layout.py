"""Ops that reshape, join, cut, pad and rearrange tensors."""

from __future__ import annotations

import math

import numpy as np

from tools.differential.draws import COMPLEX, FLOATS, INDICES, INTS, Case, Difference, Draw, Shape, array, draws
from tools.differential.draws._slices import disturbed, strided_slice

EMPTY = Difference("Reverse MirrorPadGrad", "Some empty inputs that TensorFlow refuses give an empty output.")
QUANTIZED_COPIES = Difference(
    "DeepCopy TensorStridedSliceUpdate", "Quantised types are copied too; TensorFlow fails on them as it runs."
)
FIFTH_AXIS = Difference("BatchToSpace", "It runs as BatchToSpaceND, so it takes the rank 5 that TensorFlow refuses.")
COPYABLE = (*FLOATS, *INTS, *COMPLEX, "bool", "string")


def _data(d: Draw, shape: Shape | None = None) -> np.ndarray:
    return d.tensor(shape, d.dtype(), edge=True)


def _index(d: Draw, values: object) -> np.ndarray:
    return array(values, d.pick(*INDICES))


def _axis(d: Draw, rank: int) -> int:
    return d.pick(rank, -rank - 1) if d.rarely() else d.axis(rank)


def _with(shape: Shape, axis: int, size: int) -> Shape:
    return [size if i == axis % len(shape) else dim for i, dim in enumerate(shape)]


@draws("Shape Size Rank ZerosLike OnesLike DeepCopy GuaranteeConst", golden=4)
def of_one_tensor(d: Draw) -> Case:
    dtype = d.dtype(among=COPYABLE if d.op == "DeepCopy" else None)
    return d.call(d.tensor(d.shape((0, 7)), dtype, edge=True), **d.attrs(out_type=d.pick(*INDICES))).exact()


@draws("ShapeN", golden=4)
def shape_n(d: Draw) -> Case:
    dtype = d.dtype()
    return d.call([d.tensor(None, dtype) for _ in range(d.integer(1, 3))], out_type=d.pick(*INDICES))


@draws("Reshape")
def reshape(d: Draw) -> Case:
    shape = d.shape()
    wanted = [shape[i] for i in d.permutation(len(shape))] + [1] * d.integer(0, 1)
    if len(wanted) > 1 and d.flag():
        wanted[:2] = [wanted[0] * wanted[1]]
    wanted = disturbed(d, wanted)
    for _ in range(2 if d.rarely() else d.integer(0, 1)):
        wanted = _with(wanted, d.axis(len(wanted)), -1) if wanted else [-1]
    return d.call(_data(d, shape), _index(d, wanted)).exact()


@draws("ExpandDims")
def expand_dims(d: Draw) -> Case:
    shape = d.shape()
    axis = _axis(d, len(shape) + 1)
    return d.call(_data(d, shape), _index(d, d.pick(axis, [axis]))).exact()


@draws("Squeeze")
def squeeze(d: Draw) -> Case:
    shape = [1 if d.flag() else size for size in d.shape((0, 5))]
    axes = [axis for axis in d.axes(len(shape)) if shape[axis] == 1 or d.rarely()]
    return d.call(_data(d, shape), squeeze_dims=axes + axes[: d.integer(0, 1)]).exact()


@draws("EnsureShape")
def ensure_shape(d: Draw) -> Case:
    shape = d.shape()
    expected = None if d.flag(0.2) else [-1 if d.flag(0.3) else size for size in disturbed(d, shape)]
    return d.call(_data(d, shape), shape=expected).exact()


@draws("Bitcast")
def bitcast(d: Draw) -> Case:
    source, target = d.dtype(), d.dtype("type")
    shape = d.shape((0, 3)) + [target.size // source.size] * (target.size > source.size)
    g = d.graph()
    cast = g.Bitcast(d.tensor(disturbed(d, shape), source), type=target)
    return g.fetch(g.Shape(cast), g.Bitcast(cast, type="uint8")).exact()


@draws("Fill")
def fill(d: Draw) -> Case:
    return d.call(_index(d, [-1] if d.rarely() else d.shape()), _data(d, [2] if d.rarely() else [])).exact()


@draws("Empty", golden=4)
def empty(d: Draw) -> Case:
    return d.call([-1] if d.rarely() else d.shape(), dtype=d.dtype("dtype"), init=True).exact()


@draws("BroadcastTo")
def broadcast_to(d: Draw) -> Case:
    shape = d.shape((0, 5))
    return d.call(_data(d, disturbed(d, d.broadcastable(shape))), _index(d, shape)).exact()


@draws("BroadcastArgs BroadcastGradientArgs")
def broadcast_args(d: Draw) -> Case:
    dtype = d.dtype()
    return d.call(*(array(disturbed(d, shape), dtype) for shape in d.broadcast_shapes()))


@draws("Tile", weight=2)
def tile(d: Draw) -> Case:
    whole = d.shape((0, 5))
    multiples = [d.pick(1, 2, 3, size, 0 if d.rarely() else 1) for size in whole]
    shape = [-(-size // max(multiple, 1)) for size, multiple in zip(whole, multiples)]
    return d.call(_data(d, shape), _index(d, disturbed(d, multiples))).exact()


@draws("OneHot")
def one_hot(d: Draw) -> Case:
    shape, depth, dtype = d.shape((0, 3), high=17), -1 if d.rarely() else d.dim(high=9), d.dtype()
    indices = d.tensor(shape, d.dtype("TI"), -1, depth + 1)
    return d.call(indices, depth, d.tensor([], dtype), d.tensor([], dtype), axis=d.integer(-1, len(shape))).exact()


@draws("Concat ConcatV2", weight=3, golden=12)
def concat(d: Draw) -> Case:
    shape, dtype = d.shape((1, 5)), d.dtype()
    axis = _axis(d, len(shape))
    sizes = [d.dim(high=shape[axis % len(shape)] + 2) for _ in range(d.integer(2, 4))]
    values = [d.tensor(disturbed(d, _with(shape, axis, size)), dtype) for size in sizes]
    return (d.call(axis, values) if d.op == "Concat" else d.call(values, _index(d, axis))).exact()


@draws("ConcatOffset")
def concat_offset(d: Draw) -> Case:
    shape, dtype = d.shape((1, 4)), d.pick(*INDICES)
    axis = _axis(d, len(shape))
    return d.call(axis, [array(disturbed(d, _with(shape, axis, d.dim())), dtype) for _ in range(d.integer(2, 4))])


@draws("Pack", weight=2)
def pack(d: Draw) -> Case:
    shape, dtype = d.shape(), d.dtype()
    values = [d.tensor(disturbed(d, shape), dtype) for _ in range(d.integer(1, 4))]
    return d.call(values, axis=_axis(d, len(shape) + 1)).exact()


@draws("ParallelConcat", golden=4)
def parallel_concat(d: Draw) -> Case:
    row, dtype, count = d.shape((0, 3), low=1), d.dtype(among=["float32", "int32", "float64"]), d.integer(1, 3)
    g = d.graph()
    rows = [g.Reshape(d.tensor(row, dtype), g.const([1, *row])) for _ in range(count)]
    return g.fetch(g.ParallelConcat(rows, shape=[count, *row])).exact()


@draws("Unpack")
def unpack(d: Draw) -> Case:
    shape, count = d.shape((1, 4)), d.integer(1, 4)
    axis = _axis(d, len(shape))
    return d.call(_data(d, _with(shape, axis, count)), num=count + d.rarely(), axis=axis).exact()


@draws("Split SplitV", weight=2)
def split(d: Draw) -> Case:
    shape, count = d.shape((1, 4)), d.integer(1, 4)
    axis = _axis(d, len(shape))
    sizes = [d.dim(high=9)] * count if d.op == "Split" else [d.dim(high=9) for _ in range(count)]
    value = _data(d, _with(shape, axis, sum(sizes) + d.rarely()))
    if d.op == "Split":
        return d.call(axis, value, num_split=count).exact()
    sizes = _with(sizes, d.axis(count), -1) if count > 1 and d.flag() else sizes
    return d.call(value, _index(d, sizes), axis, num_split=count).exact()


@draws("Slice", weight=3, golden=12)
def plain_slice(d: Draw) -> Case:
    shape, dtype = d.shape((0, 6)), d.pick(*INDICES)
    begin = [d.integer(0, size // 2) if d.flag() else 0 for size in shape]
    sizes = [d.pick(-1, size - first, max(d.integer(0, size - first), size > 0)) for size, first in zip(shape, begin)]
    return d.call(_data(d, shape), array(disturbed(d, begin), dtype), array(disturbed(d, sizes), dtype)).exact()


@draws("StridedSlice", weight=5, golden=24)
def strided(d: Draw) -> Case:
    shape = d.shape((0, 5))
    bounds, masks, _ = strided_slice(d, shape)
    if d.flag(0.15):
        masks[d.pick(*masks)] ^= d.integer(0, 15)
    if d.rarely():
        bounds[2] = bounds[2] * 0
    return d.call(_data(d, shape), *bounds, **masks).exact()


@draws("StridedSliceGrad TensorStridedSliceUpdate", weight=2)
def strided_update(d: Draw) -> Case:
    shape, dtype = d.shape((1, 4), low=1), d.dtype(among=COPYABLE)
    bounds, masks, sliced = strided_slice(d, shape)
    if d.op == "StridedSliceGrad":
        return d.call(array(shape, bounds[0].dtype), *bounds, d.tensor(disturbed(d, sliced), dtype), **masks).exact()
    value = d.tensor(d.broadcastable(sliced) if d.flag(0.3) else sliced, dtype)
    return d.call(d.tensor(shape, dtype), *bounds, value, **masks).exact()


@draws("Transpose ConjugateTranspose", weight=4, golden=12)
def transpose(d: Draw) -> Case:
    shape = d.shape((0, 7) if d.flag() else (2, 3))
    return d.call(_data(d, shape), _index(d, disturbed(d, d.permutation(len(shape))))).exact()


@draws("Reverse ReverseV2", weight=2)
def reverse(d: Draw) -> Case:
    shape = d.shape((0, 5))
    d.known(EMPTY, d.op == "Reverse" and shape[:1] == [0])
    flags = array([d.flag() for _ in shape], "bool")
    return d.call(_data(d, shape), flags if d.op == "Reverse" else _index(d, disturbed(d, d.axes(len(shape))))).exact()


@draws("ReverseSequence")
def reverse_sequence(d: Draw) -> Case:
    shape = d.shape((2, 5))
    batch, time = d.permutation(len(shape))[:2]
    lengths = d.indices(disturbed(d, [shape[batch]]), shape[time] + 1 + d.rarely(), d.dtype("Tlen"))
    return d.call(_data(d, shape), lengths, batch_dim=batch, seq_dim=time).exact()


@draws("Roll")
def roll(d: Draw) -> Case:
    shape, count = d.shape((1, 4)), d.integer(0, 3)
    shifts, axes = d.integers(count, -9, 9), [_axis(d, len(shape)) for _ in range(count)]
    scalars = count == 1 and d.flag()
    return d.call(_data(d, shape), *(_index(d, each[0] if scalars else each) for each in (shifts, axes))).exact()


def _margins(d: Draw, most: Shape) -> np.ndarray:
    amounts = [[d.integer(0, max(size, 0)) if d.flag(0.6) else 0 for _ in range(2)] for size in most]
    return _index(d, amounts).reshape(-1, 2)


@draws("Pad PadV2", weight=2)
def pad(d: Draw) -> Case:
    shape, dtype = d.shape((0, 3 if d.small else 5)), d.dtype()
    paddings = _margins(d, [2] * len(disturbed(d, shape))) - d.rarely()
    return d.call(d.tensor(shape, dtype), paddings, *[d.tensor([], dtype)] * (d.op == "PadV2")).exact()


@draws("MirrorPad MirrorPadGrad", weight=2)
def mirror_pad(d: Draw) -> Case:
    shape, mode = d.shape((0, 4)), d.attr("mode")
    paddings = _margins(d, [min(size - (mode == "REFLECT") + d.rarely(), 5) for size in shape])
    if d.op == "MirrorPad":
        return d.call(_data(d, shape), paddings, mode=mode).exact()
    d.known(EMPTY, 0 in shape)
    return d.call(d.tensor(list(shape + paddings.sum(1)), d.dtype()), paddings, mode=mode)


@draws("DepthToSpace SpaceToDepth")
def depth_blocks(d: Draw) -> Case:
    (batch, height, width, depth), block = d.shape(4, high=2 if d.small else 17), d.integer(2, 3)
    deep = d.op == "DepthToSpace"
    shape = [batch, height, width, depth * block**2] if deep else [batch, height * block, width * block, depth]
    return d.call(_data(d, disturbed(d, shape)), block_size=block).exact()


@draws("SpaceToBatch SpaceToBatchND BatchToSpace BatchToSpaceND", weight=2)
def batch_blocks(d: Draw) -> Case:
    general = d.op.endswith("ND")
    block = d.integers(d.integer(0, 3), 1, 3) if general else [d.integer(2, 3)] * 2
    shape = d.shape(1 + len(block) + (d.integer(0, 2) if general else 1), high=2 if d.small else 9)
    whole = [size * factor for size, factor in zip(shape[1:], block)]
    margins = _margins(d, [min(size // 2, 4) for size in whole])
    if d.op.startswith("Space"):
        shape[1 : 1 + len(block)] = whole - margins.sum(1)
    else:
        shape[0] *= math.prod(block)
    value = _data(d, disturbed(d, shape)[: None if general else 4])
    if not general:
        return d.call(value, margins, block_size=block[0]).exact()
    g = d.graph()
    return g.fetch(g.op(d.op, value, g.const(_index(d, block)), margins)).exact()


@draws("Diag DiagPart")
def diag(d: Draw) -> Case:
    shape = d.shape((1, 2), high=3 if d.small else 9)
    return d.call(_data(d, shape if d.op == "Diag" else disturbed(d, shape * 2))).exact()


@draws("MatrixDiag MatrixDiagPart MatrixSetDiag BatchMatrixSetDiag", golden=4)
def main_diagonal(d: Draw) -> Case:
    shape, dtype = d.shape((2, 4), high=33), d.dtype()
    matrices, diagonal = d.tensor(shape, dtype), d.tensor(disturbed(d, [*shape[:-2], min(shape[-2:])]), dtype)
    return d.call(*{"MatrixDiag": [diagonal], "MatrixDiagPart": [matrices]}.get(d.op, [matrices, diagonal])).exact()


@draws("MatrixDiagV2 MatrixDiagV3 MatrixDiagPartV2 MatrixDiagPartV3 MatrixSetDiagV2 MatrixSetDiagV3", weight=2)
def band_of_diagonals(d: Draw) -> Case:
    (*batch, rows, columns), dtype = d.shape((2, 4), high=33), d.dtype()
    lower, upper = sorted(d.integers(2, min(1 - rows, 0), max(columns - 1, 0) + d.rarely()))
    k = d.pick(lower, [lower], [lower, lower]) if lower == upper else [lower, upper]
    longest = max(min(rows + min(upper, 0), columns - max(lower, 0)), 0)
    packed = d.tensor(disturbed(d, [*batch, *[upper - lower + 1] * (upper > lower), longest]), dtype)
    matrices, padding = d.tensor([*batch, rows, columns], dtype), d.tensor([], dtype)
    inputs = {
        "MatrixDiag": [packed, k, d.pick(rows, -1), d.pick(columns, -1), padding],
        "MatrixDiagPart": [matrices, k, padding],
        "MatrixSetDiag": [matrices, packed, k],
    }
    return d.call(*inputs[d.op[:-2]], **d.attrs("align")).exact()


@draws("MatrixBandPart")
def band_part(d: Draw) -> Case:
    shape, dtype = d.shape((2, 4)), d.pick(*INDICES)
    return d.call(_data(d, shape), *(array(d.integer(-1, size + d.rarely()), dtype) for size in shape[-2:])).exact()


@draws("DataFormatDimMap DataFormatVecPermute")
def data_format(d: Draw) -> Case:
    letters = d.pick("NHWC", "NDHWC")
    rank = len(letters)
    source, target = ("".join(letters[i] for i in d.permutation(rank)) for _ in range(2))
    shape = disturbed(d, [d.pick(rank, rank - 2)] + [2] * d.flag())
    value = d.tensor(shape, d.dtype(), -rank, rank - 1)
    return d.call(value, src_format=source, dst_format="NHWX" if d.rarely() else target)
