"""Reductions, scans, segments, bins and ranges."""

from __future__ import annotations

import numpy as np
import tensorflow as tf

from tools.differential.draws import Case, Difference, Draw, array, draws

SEGMENT_NAN = Difference(
    "SegmentMin SegmentMax UnsortedSegmentMin UnsortedSegmentMax",
    "A NaN makes its segment's result NaN; in TensorFlow that depends on its row and on its place in a SIMD vector.",
)


def _terms(d: Draw, shape: list[int], dtype: tf.DType) -> np.ndarray:
    """Values whose sum or product hardly depends on the order, nor on the precision of the running result."""
    if dtype.size == 2 and dtype.is_floating and np.prod(shape) > 24:
        d.reject()
    if "rod" in d.op and not dtype.is_integer:
        if np.prod(shape) > 600:
            d.reject()
        return d.tensor(shape, dtype, 0.6, 1.0) if dtype.is_complex else d.tensor(shape, dtype, 0.8, 1.25)
    if "Min" in d.op or "Max" in d.op:
        x = d.tensor(shape, dtype, edge=True)
        d.known(SEGMENT_NAN, "Segment" in d.op and np.isnan(x).any())
        return x
    return d.tensor(shape, dtype, 0 if d.large or dtype.size == 2 else None, edge=dtype.is_integer)


@draws("Sum Mean Prod Min Max EuclideanNorm All Any", weight=3, golden=16)
def reduction(d: Draw) -> Case:
    shape = d.shape((0, 5))
    axes = array([len(shape)] if d.rarely() else d.axes(len(shape)), d.dtype("Tidx"))
    if axes.size == 1 and d.flag():
        axes = axes.reshape([])
    elif d.flag(0.1):
        axes = axes.reshape([1, -1])
    x = _terms(d, shape, d.dtype()) if d.has("T") else d.rng().random(shape) < d.pick(0.5, 0.05, 0.95)
    return d.call(np.asarray(x), axes, **d.attrs("keep_dims"))


@draws("ArgMax ArgMin", weight=2, golden=12)
def arg_extreme(d: Draw) -> Case:
    shape = d.shape((1, 5))
    axis = array(len(shape) if d.rarely() else d.axis(len(shape)), d.pick(tf.int32, tf.int64))
    return d.call(d.tensor(shape, d.dtype(), edge=True), axis, **d.attrs("output_type"))


@draws("L2Loss", golden=4)
def l2_loss(d: Draw) -> Case:
    return d.call(_terms(d, d.shape(), d.dtype()))


@draws("Cumsum Cumprod CumulativeLogsumexp", golden=10)
def scan(d: Draw) -> Case:
    shape = d.shape((1, 4))
    axis = array(len(shape) if d.rarely() else d.axis(len(shape)), d.dtype("Tidx"))
    return d.call(_terms(d, shape, d.dtype()), axis, **d.attrs("exclusive", "reverse"))


def _sorted_ids(d: Draw, count: int, segments: int, dtype: tf.DType) -> np.ndarray:
    ids = d.indices([count], segments, dtype)
    return ids - 1 if d.rarely() else ids if d.rarely() else np.sort(ids)


@draws("SegmentSum SegmentMean SegmentProd SegmentMin SegmentMax", golden=6)
def sorted_segments(d: Draw) -> Case:
    shape = d.shape((1, 3))
    ids = _sorted_ids(d, shape[0] + d.rarely(), d.dim(1), d.dtype("Tindices"))
    return d.call(_terms(d, shape, d.dtype()), ids)


@draws("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMin UnsortedSegmentMax")
def unsorted_segments(d: Draw) -> Case:
    shape, segments = d.shape(), d.dim(0, 20)
    ids = d.tensor(shape[: d.integer(0, len(shape))], d.dtype("Tindices"), -1, segments - 1 + d.rarely())
    return d.call(_terms(d, shape, d.dtype()), ids, array(segments, d.dtype("Tnumsegments")))


@draws(
    [f"SparseSegment{name}{form}" for name in ("Sum", "Mean", "SqrtN") for form in ("", "WithNumSegments")], golden=6
)
def sparse_segments(d: Draw) -> Case:
    shape, count, segments = d.shape((1, 3), 1), d.dim(0, 40), d.dim(1, 20)
    inputs = [
        _terms(d, shape, d.dtype()),
        d.indices([count], shape[0] + d.rarely(), d.dtype("Tidx")),
        _sorted_ids(d, count, segments, d.dtype("Tsegmentids")),
    ]
    if d.has("Tnumsegments"):
        inputs.append(array(segments - d.rarely(), d.dtype("Tnumsegments")))
    return d.call(*inputs)


@draws("Bincount DenseBincount")
def bincount(d: Draw) -> Case:
    index_type = d.dtype("Tidx") if d.has("Tidx") else tf.int32
    shape = d.shape((1, 2))
    values = d.tensor(shape, index_type, -1 if d.rarely() else 0, 8)
    weights = d.tensor(d.pick([0], shape), d.dtype(), 0)
    return d.call(values, array(d.integer(0, 10), index_type), weights, **d.attrs("binary_output"))


@draws("Bucketize")
def bucketize(d: Draw) -> Case:
    boundaries = d.tensor([d.dim(0, 20)]).tolist()
    return d.call(
        d.tensor(None, d.dtype(), -4, 4, edge=True), boundaries=boundaries if d.rarely() else sorted(boundaries)
    )


@draws("HistogramFixedWidth")
def histogram(d: Draw) -> Case:
    dtype, low = d.dtype(), d.integer(-4, 4)
    bounds = array([low, low + (0 if d.rarely() else d.integer(1, 9))], dtype)
    return d.call(d.tensor(None, dtype, -6, 12), bounds, 0 if d.rarely() else d.integer(1, 12), **d.attrs("dtype"))


@draws("Range", weight=2, golden=12)
def number_range(d: Draw) -> Case:
    dtype = d.dtype("Tidx")
    start = d.integer(-20, 20) if dtype.is_integer else d.real(-5, 5)
    delta = d.integer(-4, 4) if dtype.is_integer else d.pick(1, 0.5, 0.1, -0.3, -2)
    span = d.integer(0, 30) * (1 if dtype.is_integer else 0.1) * (-1 if (delta < 0) != d.rarely() else 1)
    return d.call(*(array(value, dtype) for value in (start, start + span, delta)))


@draws("LinSpace")
def lin_space(d: Draw) -> Case:
    dtype = d.dtype()
    return d.call(d.tensor([], dtype), d.tensor([], dtype), array(d.dim(), d.dtype("Tidx")))
